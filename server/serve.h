#pragma once

#include <functional>

#include "kernels/discovery.h"
#include "server/daemon.h"

namespace ballast::server {

inline constexpr int kExitFailure = 1;
inline constexpr int kExitUsage = 2;

// The life of the process: takes over its signals and its log, starts a daemon on the devices that
// `discover` finds, serves, drains and stops. Returns the status to exit with, or exits with it.
int Serve(const Daemon::Options& options, const std::function<kernels::Inventory()>& discover);

}  // namespace ballast::server
