#pragma once

#include "absl/status/status.h"

#include "client/cli/arguments.h"

namespace ballast::cli {

// Takes a job from the command line to its summary: gets its files to the daemon, follows it, and
// saves its result. Ctrl-C cancels it.
absl::Status RunJob(const Arguments& arguments);

}  // namespace ballast::cli
