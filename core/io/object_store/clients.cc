#include "core/io/object_store/clients.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "arrow/filesystem/azurefs.h"
#include "arrow/filesystem/gcsfs.h"
#include "arrow/filesystem/s3fs.h"
#include "arrow/util/logging.h"

#include "base/status_macros.h"
#include "core/io/arrow_status.h"
#include "core/io/object_store/certificates.h"
#include "core/io/object_store/object_file.h"
#include "core/io/object_store/settings.h"

namespace ballast::io {
namespace {

using Client = std::shared_ptr<arrow::fs::FileSystem>;

constexpr double kConnectSeconds = 5;
constexpr double kSilenceSeconds = 30;
constexpr double kGcsRetrySeconds = 15;

struct State {
  std::mutex mutex;  // Guards the rest.
  bool is_open = false;
  std::map<std::pair<Store, std::string>, Client> clients;  // By store and region.
};

State& Shared() {
  static auto* const state = new State;
  return *state;
}

class Backoff final : public arrow::fs::S3RetryStrategy {
 public:
  explicit Backoff(int attempts) : attempts_(attempts) {}

  bool ShouldRetry(const AWSErrorDetail& error, int64_t retries) override {
    return error.should_retry && retries + 1 < attempts_;
  }

  int64_t CalculateDelayBeforeNextRetry(const AWSErrorDetail& /*error*/, int64_t retries) override {
    constexpr int64_t kFirstMilliseconds = 100;
    constexpr int64_t kMaxDoublings = 5;
    return kFirstMilliseconds << std::min(retries, kMaxDoublings);
  }

 private:
  const int attempts_;
};

// An empty `region` stands for the one that the environment names.
absl::StatusOr<Client> MakeS3(const std::string& region) {
  ASSIGN_OR_RETURN(const S3Settings settings, S3Settings::From(Variable));
  if (!arrow::fs::IsS3Initialized()) {
    std::error_code error;
    const std::string bundle = Variable("AWS_CA_BUNDLE");
    RETURN_IF_ERROR(FromArrow(arrow::fs::Initialize(
        {.tls_ca_file_path =
             std::filesystem::exists(bundle, error) ? bundle : CertificateFile()})));
    RETURN_IF_ERROR(FromArrow(arrow::fs::InitializeS3({.log_level = arrow::fs::S3LogLevel::Off})));
  }
  auto options = arrow::fs::S3Options::Defaults();
  options.scheme = settings.scheme;
  options.endpoint_override = settings.endpoint;
  options.region = region.empty() ? settings.region : region;
  options.connect_timeout = kConnectSeconds;
  options.request_timeout = kSilenceSeconds;
  options.retry_strategy = std::make_shared<Backoff>(settings.attempts);
  return FromStore(arrow::fs::S3FileSystem::Make(options));
}

absl::StatusOr<Client> MakeGcs() {
  ASSIGN_OR_RETURN(const GcsSettings settings, GcsSettings::From(Variable));
  using arrow::fs::GcsOptions;
  GcsOptions options = settings.emulator.empty() ? GcsOptions::Defaults() : GcsOptions::Anonymous();
  options.scheme = settings.scheme;
  options.endpoint_override = settings.emulator;
  options.retry_limit_seconds = kGcsRetrySeconds;
  return FromStore(arrow::fs::GcsFileSystem::Make(options));
}

arrow::Status LogIn(const AzureSettings& settings, arrow::fs::AzureOptions& options) {
  switch (settings.login) {
    case AzureSettings::Login::kKey:
      return options.ConfigureAccountKeyCredential(settings.credential);
    case AzureSettings::Login::kSasToken:
      return options.ConfigureSASCredential(
          settings.credential.starts_with('?') ? settings.credential : "?" + settings.credential);
    case AzureSettings::Login::kWorkloadIdentity:
      return options.ConfigureWorkloadIdentityCredential();
    case AzureSettings::Login::kServicePrincipal:
      return options.ConfigureEnvironmentCredential();
    case AzureSettings::Login::kManagedIdentity:
      return options.ConfigureManagedIdentityCredential(settings.credential);
  }
  return arrow::Status::Invalid("unknown kind of login");
}

absl::StatusOr<Client> MakeAzure() {
  ASSIGN_OR_RETURN(const AzureSettings settings, AzureSettings::From(Variable));
  arrow::fs::AzureOptions options;
  options.account_name = settings.account;
  options.blob_storage_scheme = options.dfs_storage_scheme = settings.scheme;
  if (!settings.endpoint.empty()) {
    options.blob_storage_authority = settings.endpoint;
    options.dfs_storage_authority = absl::StrReplaceAll(settings.endpoint, {{".blob.", ".dfs."}});
  }
  RETURN_IF_ERROR(StoreError(LogIn(settings, options)));
  return FromStore(arrow::fs::AzureFileSystem::Make(options));
}

absl::StatusOr<Client> ClientOf(Store store, const std::string& region = "") {
  State& state = Shared();
  const std::lock_guard lock(state.mutex);
  if (!state.is_open) return absl::FailedPreconditionError("this program opens no object stores");
  if (const auto known = state.clients.find({store, region}); known != state.clients.end()) {
    return known->second;
  }
  ASSIGN_OR_RETURN(Client client, store == Store::kS3    ? MakeS3(region)
                                  : store == Store::kGcs ? MakeGcs()
                                                         : MakeAzure());
  return state.clients[{store, region}] = std::move(client);
}

// The region of an S3 bucket, or "" if `client` serves it. S3 names the region even when it refuses
// the request, and Arrow passes that on only as text. Arrow's own ResolveS3BucketRegion would ask
// Amazon whatever the operator's endpoint is. Nothing is cached, since a bucket's name can move.
absl::StatusOr<std::string> OtherRegion(arrow::fs::FileSystem& client, const std::string& bucket) {
  constexpr std::string_view kLead = "while the bucket is located in '";
  const arrow::Status status = client.GetFileInfo(bucket).status();
  const std::string& message = status.message();
  // A store that does not answer is not waited for twice.
  if (absl::StrContains(message, "NETWORK_CONNECTION")) return StoreError(status);
  const size_t lead = message.rfind(kLead);
  if (lead == std::string::npos) return "";
  const size_t begin = lead + kLead.size();
  return message.substr(begin, message.find('\'', begin) - begin);
}

}  // namespace

StoreClients::StoreClients() {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): made before any other thread starts.
  if (!UsesInstanceMetadata(Variable)) setenv("AWS_EC2_METADATA_DISABLED", "true", /*replace=*/1);
  // Arrow's own log would quote URLs with their credentials.
  arrow::util::ArrowLog::StartArrowLog("", arrow::util::ArrowLogLevel::ARROW_FATAL);
  const std::lock_guard lock(Shared().mutex);
  Shared().is_open = true;
}

StoreClients::~StoreClients() {
  const std::lock_guard lock(Shared().mutex);
  Shared().is_open = false;
  Shared().clients.clear();
  if (arrow::fs::IsS3Initialized()) FromArrow(arrow::fs::FinalizeS3()).IgnoreError();
}

absl::StatusOr<Client> StoreClients::For(const ObjectUri& uri) {
  if (!uri.account.empty() && uri.account != Variable("AZURE_STORAGE_ACCOUNT")) {
    return absl::FailedPreconditionError(
        absl::StrCat("the account ", uri.account,
                     " is not the one that the daemon's AZURE_STORAGE_ACCOUNT names"));
  }
  ASSIGN_OR_RETURN(Client client, ClientOf(uri.store));
  if (uri.store != Store::kS3 || uri.path.empty()) return client;
  const absl::StatusOr<std::string> region =
      OtherRegion(*client, uri.path.substr(0, uri.path.find('/')));
  RETURN_IF_ERROR(Within(uri.ToString(), region.status()));
  return ClientOf(uri.store, *region);
}

std::vector<std::filesystem::path> StoreClients::CredentialPaths() {
  std::vector<std::filesystem::path> paths;
  for (const char* name :
       {"AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE",
        "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", "GOOGLE_APPLICATION_CREDENTIALS",
        "AZURE_FEDERATED_TOKEN_FILE", "AZURE_CLIENT_CERTIFICATE_PATH"}) {
    if (!Variable(name).empty()) paths.emplace_back(Variable(name));
  }
  if (const std::filesystem::path home = Variable("HOME"); !home.empty()) {
    for (const char* folder : {".aws", ".azure", ".config/gcloud"}) paths.push_back(home / folder);
  }
  return paths;
}

}  // namespace ballast::io
