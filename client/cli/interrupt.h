#pragma once

#include <stop_token>

namespace ballast::cli {

// Makes SIGINT and SIGTERM request a stop, and returns the token that shows it. A second signal
// ends the process at once, as does a stop that takes too long. The first call must come before any
// thread starts.
std::stop_token Interruption();

}  // namespace ballast::cli
