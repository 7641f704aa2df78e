// Decides where a daemon may listen.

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

// Checks the addresses in the options, without binding them. Returns InvalidArgument for one that
// is malformed, or that other machines could reach while the options neither authenticate callers
// nor allow that.
absl::StatusOr<Addresses> ChooseAddresses(const Daemon::Options& options);

}  // namespace ballast::server
