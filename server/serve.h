#pragma once

#include <functional>

#include "kernels/discovery.h"
#include "server/daemon.h"

namespace ballast::server {

inline constexpr int kExitFailure = 1;
inline constexpr int kExitUsage = 2;

// Runs the process: it sets up the signals and the log, starts a daemon on the devices that
// `discover` finds, serves, drains and stops. It returns the status to exit with, or exits with it.
int Serve(const Daemon::Options& options, const std::function<kernels::Inventory()>& discover);

}  // namespace ballast::server
