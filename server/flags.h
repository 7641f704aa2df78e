#pragma once

#include <variant>

#include "server/daemon.h"

namespace ballast::server {

// The options, or the status to exit with once help, the version or an error has been printed.
std::variant<Daemon::Options, int> ParseFlags(int argc, const char* const* argv);

}  // namespace ballast::server
