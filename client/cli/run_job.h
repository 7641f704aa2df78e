#pragma once

#include <functional>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

#include "client/cli/flags/arguments.h"
#include "client/cli/session.h"

namespace ballast::cli {

// Takes a job from the command line to its summary: gets its files to the daemon, follows it, and
// saves its result. Ctrl-C cancels it.
absl::Status RunJob(const Arguments& arguments);

// Runs after a job has succeeded, before its result is saved.
using AfterSuccess = std::function<absl::Status(Session&, const v1::Job&)>;

// Works like RunJob, but prints only warnings, and saves nothing if no output is named.
absl::StatusOr<v1::Job> RunQuietly(const Arguments& arguments,
                                   const AfterSuccess& after_success = {});

}  // namespace ballast::cli
