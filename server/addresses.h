// Where a daemon's options let it listen.

#pragma once

#include <optional>

#include "absl/status/statusor.h"

#include "server/daemon.h"
#include "server/rpc/endpoint.h"

namespace ballast::server {

struct Addresses {
  Endpoint grpc;
  std::optional<Endpoint> http;
};

// Binds nothing. InvalidArgument for an address that is malformed, or that other machines could
// reach when the options neither authenticate callers nor allow that.
absl::StatusOr<Addresses> ChooseAddresses(const Daemon::Options& options);

}  // namespace ballast::server
