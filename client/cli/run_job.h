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

// What is done with a job that has succeeded, before its result is saved.
using Sequel = std::function<absl::Status(Session&, const v1::Job&)>;

// The same as RunJob, but it prints only warnings, and saves nothing if no output is named.
absl::StatusOr<v1::Job> RunQuietly(const Arguments& arguments, const Sequel& sequel = {});

}  // namespace ballast::cli
