#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"

namespace grpc {
class ServerCredentials;
}

namespace ballast::server {

// Paths of PEM files, all empty for no TLS.
struct TlsFiles {
  std::string certificate;  // With its chain.
  std::string key;
  std::string client_ca;  // If set, a client needs a certificate that this has signed.
};

// The files are read again when they change. InvalidArgument or NotFound if they cannot be used.
absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> MakeCredentials(const TlsFiles& files);

}  // namespace ballast::server
