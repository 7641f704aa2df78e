// How to reach each object store, as the operator's environment says. Reading it contacts nothing.

#pragma once

#include <functional>
#include <string>

#include "absl/status/statusor.h"

namespace ballast::io {

// Gives a variable's value, or "" if it is unset.
using Environment = std::function<std::string(const char* name)>;

// The Environment of this process.
std::string Variable(const char* name);

// Returns whether the operator lets the clients ask the cloud's instance-metadata service for
// credentials.
bool UsesInstanceMetadata(const Environment& environment);

// Credentials are the AWS SDK's to find.
struct S3Settings {
  static absl::StatusOr<S3Settings> From(const Environment& environment);

  std::string scheme = "https";
  std::string endpoint;  // HOST[:PORT]; empty for Amazon's.
  std::string region;
  int attempts = 0;
};

struct GcsSettings {
  // FailedPrecondition where Google's library would fall back on instance metadata unasked.
  static absl::StatusOr<GcsSettings> From(const Environment& environment);

  std::string scheme = "https";
  std::string emulator;  // HOST[:PORT], which gets no credentials; empty for Google's service.
};

struct AzureSettings {
  enum class Login { kKey, kSasToken, kWorkloadIdentity, kServicePrincipal, kManagedIdentity };

  // FailedPrecondition without an account, or without a way to log in.
  static absl::StatusOr<AzureSettings> From(const Environment& environment);

  std::string account;
  std::string scheme = "https";
  std::string endpoint;  // HOST[:PORT]; empty for Microsoft's.
  Login login = Login::kKey;
  std::string credential;  // The key, the token, or a managed identity's client id.
};

}  // namespace ballast::io
