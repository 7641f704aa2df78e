#include "core/io/object_store/settings.h"

#include <cstdlib>
#include <filesystem>
#include <initializer_list>
#include <string_view>
#include <system_error>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

#include "base/status_macros.h"

namespace ballast::io {
namespace {

constexpr char kMetadataVariable[] = "BALLAST_INSTANCE_METADATA";
// With the waits between them, about ten seconds.
constexpr int kDefaultAttempts = 8;

std::string FirstOf(const Environment& environment, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (std::string value = environment(name); !value.empty()) return value;
  }
  return "";
}

// Leaves both as they are if the variable is unset. The error does not repeat the value.
absl::Status ReadEndpoint(const Environment& environment, const char* name, std::string& scheme,
                          std::string& host) {
  const std::string url = environment(name);
  if (url.empty()) return absl::OkStatus();
  std::string_view rest = absl::StripSuffix(url, "/");
  const bool is_plain = absl::ConsumePrefix(&rest, "http://");
  if (!(is_plain || absl::ConsumePrefix(&rest, "https://")) || rest.empty() ||
      rest.find_first_of("@?") != std::string_view::npos) {
    return absl::FailedPreconditionError(
        absl::StrCat(name, " must be like https://HOST or http://HOST:PORT"));
  }
  scheme = is_plain ? "http" : "https";
  host = rest;
  return absl::OkStatus();
}

absl::Status NoCredentials(std::string_view scheme, std::string_view variables) {
  return absl::FailedPreconditionError(
      absl::StrCat("the daemon has no credentials for ", scheme, "; in its environment set ",
                   variables, ", or ", kMetadataVariable, "=true to use the machine's own"));
}

}  // namespace

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

bool UsesInstanceMetadata(const Environment& environment) {
  bool on = false;
  return absl::SimpleAtob(environment(kMetadataVariable), &on) && on;
}

absl::StatusOr<S3Settings> S3Settings::From(const Environment& environment) {
  S3Settings settings = {.region = FirstOf(environment, {"AWS_REGION", "AWS_DEFAULT_REGION"}),
                         .attempts = kDefaultAttempts};
  for (const char* name : {"AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"}) {
    RETURN_IF_ERROR(ReadEndpoint(environment, name, settings.scheme, settings.endpoint));
  }
  const std::string attempts = environment("AWS_MAX_ATTEMPTS");
  if (!attempts.empty() &&
      (!absl::SimpleAtoi(attempts, &settings.attempts) || settings.attempts < 1)) {
    return absl::FailedPreconditionError("AWS_MAX_ATTEMPTS must be a whole number of 1 or more");
  }
  return settings;
}

absl::StatusOr<GcsSettings> GcsSettings::From(const Environment& environment) {
  GcsSettings settings;
  RETURN_IF_ERROR(
      ReadEndpoint(environment, "STORAGE_EMULATOR_HOST", settings.scheme, settings.emulator));
  if (!settings.emulator.empty() || UsesInstanceMetadata(environment)) return settings;
  std::string file = environment("GOOGLE_APPLICATION_CREDENTIALS");
  if (file.empty()) {
    file = environment("HOME") + "/.config/gcloud/application_default_credentials.json";
  }
  std::error_code error;
  if (std::filesystem::is_regular_file(file, error)) return settings;
  return NoCredentials("gs://", "GOOGLE_APPLICATION_CREDENTIALS to the path of a key file");
}

absl::StatusOr<AzureSettings> AzureSettings::From(const Environment& environment) {
  AzureSettings settings = {.account = environment("AZURE_STORAGE_ACCOUNT")};
  if (settings.account.empty()) {
    return absl::FailedPreconditionError(
        "for abfs://, set AZURE_STORAGE_ACCOUNT in the daemon's environment");
  }
  RETURN_IF_ERROR(ReadEndpoint(environment, "AZURE_STORAGE_SERVICE_ENDPOINT", settings.scheme,
                               settings.endpoint));
  // Arrow puts the account before or after the host.
  const std::string_view host = absl::StripSuffix(settings.endpoint, "/" + settings.account);
  settings.endpoint = std::string(
      host.starts_with(settings.account + ".") ? host.substr(settings.account.size()) : host);

  const auto has = [&](const char* name) { return !environment(name).empty(); };
  if (has("AZURE_STORAGE_KEY") || has("AZURE_STORAGE_SAS_TOKEN")) {
    settings.login = has("AZURE_STORAGE_KEY") ? Login::kKey : Login::kSasToken;
    settings.credential = FirstOf(environment, {"AZURE_STORAGE_KEY", "AZURE_STORAGE_SAS_TOKEN"});
  } else if (has("AZURE_FEDERATED_TOKEN_FILE")) {
    settings.login = Login::kWorkloadIdentity;
  } else if (has("AZURE_CLIENT_SECRET") || has("AZURE_CLIENT_CERTIFICATE_PATH")) {
    settings.login = Login::kServicePrincipal;
  } else if (UsesInstanceMetadata(environment)) {
    settings.login = Login::kManagedIdentity;
    settings.credential = environment("AZURE_CLIENT_ID");
  } else {
    return NoCredentials("abfs://", "AZURE_STORAGE_KEY or AZURE_STORAGE_SAS_TOKEN");
  }
  return settings;
}

}  // namespace ballast::io
