#pragma once

#include <variant>

#include "server/daemon.h"

namespace ballast::server {

// Returns the options. If it has printed help, the version or an error, it returns the status to
// exit with instead.
std::variant<Daemon::Options, int> ParseFlags(int argc, const char* const* argv);

}  // namespace ballast::server
