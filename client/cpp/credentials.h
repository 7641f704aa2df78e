#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"

#include "client/cpp/options.h"

namespace grpc {
class ChannelCredentials;
}

namespace ballast::client {

struct Credentials {
  // Reads the token and the TLS files. Returns InvalidArgument or NotFound if they cannot be used.
  // No error shows a secret, or a path that may be a secret given by mistake.
  static absl::StatusOr<Credentials> Load(const Options& options);

  std::shared_ptr<grpc::ChannelCredentials> channel;
  bool tls = false;
  std::string authorization;  // The header's value, or empty.
};

}  // namespace ballast::client
