#include "core/io/store/clients.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <mutex>
#include <string>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "arrow/filesystem/azurefs.h"
#include "arrow/filesystem/gcsfs.h"
#include "arrow/filesystem/s3fs.h"

#include "base/status_macros.h"
#include "core/io/arrow_status.h"
#include "core/io/store/settings.h"

namespace ballast::io {
namespace {

using Client = std::shared_ptr<arrow::fs::FileSystem>;

constexpr double kConnectSeconds = 5;
constexpr double kSilenceSeconds = 30;
constexpr double kGcsRetrySeconds = 15;

struct State {
  std::mutex mutex;  // Guards the rest.
  bool is_open = false;
  std::map<Store, Client> clients;
};

State& Shared() {
  static auto* const state = new State;
  return *state;
}

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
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

// The libraries look for certificates where they were built, which a package has left behind.
absl::Status FindCertificates() {
  for (const std::string& file :
       {Variable("AWS_CA_BUNDLE"), Variable("SSL_CERT_FILE"),
        std::string("/etc/ssl/certs/ca-certificates.crt"), std::string("/etc/pki/tls/cert.pem")}) {
    std::error_code error;
    if (!std::filesystem::exists(file, error)) continue;
    return FromArrow(arrow::fs::Initialize({.tls_ca_file_path = file}));
  }
  return absl::OkStatus();
}

absl::StatusOr<Client> MakeS3() {
  ASSIGN_OR_RETURN(const S3Settings settings, S3Settings::From(Variable));
  if (!arrow::fs::IsS3Initialized()) {
    RETURN_IF_ERROR(FromArrow(arrow::fs::InitializeS3({.log_level = arrow::fs::S3LogLevel::Off})));
  }
  auto options = arrow::fs::S3Options::Defaults();
  options.scheme = settings.scheme;
  options.endpoint_override = settings.endpoint;
  options.region = settings.region;
  options.connect_timeout = kConnectSeconds;
  options.request_timeout = kSilenceSeconds;
  options.retry_strategy = std::make_shared<Backoff>(settings.attempts);
  return FromArrow(arrow::fs::S3FileSystem::Make(options));
}

absl::StatusOr<Client> MakeGcs() {
  ASSIGN_OR_RETURN(const GcsSettings settings, GcsSettings::From(Variable));
  using arrow::fs::GcsOptions;
  GcsOptions options = settings.emulator.empty() ? GcsOptions::Defaults() : GcsOptions::Anonymous();
  options.scheme = settings.scheme;
  options.endpoint_override = settings.emulator;
  options.retry_limit_seconds = kGcsRetrySeconds;
  return FromArrow(arrow::fs::GcsFileSystem::Make(options));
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
  RETURN_IF_ERROR(FromArrow(LogIn(settings, options)));
  return FromArrow(arrow::fs::AzureFileSystem::Make(options));
}

}  // namespace

StoreClients::StoreClients() {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): made before any other thread starts.
  if (!UsesInstanceMetadata(Variable)) setenv("AWS_EC2_METADATA_DISABLED", "true", /*replace=*/1);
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
  State& state = Shared();
  const std::lock_guard lock(state.mutex);
  if (!state.is_open) return absl::FailedPreconditionError("this program opens no object stores");
  if (const auto known = state.clients.find(uri.store); known != state.clients.end()) {
    return known->second;
  }
  if (state.clients.empty()) RETURN_IF_ERROR(FindCertificates());
  ASSIGN_OR_RETURN(Client client, uri.store == Store::kS3    ? MakeS3()
                                  : uri.store == Store::kGcs ? MakeGcs()
                                                             : MakeAzure());
  return state.clients[uri.store] = std::move(client);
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
