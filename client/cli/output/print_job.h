// Printing jobs and other messages, as text or as JSON.

#pragma once

#include "absl/status/status.h"
#include "google/protobuf/message.h"

#include "client/cli/flags/arguments.h"
#include "client/cli/output/streams.h"

namespace ballast::cli {

// Writes the message under its proto field names, with zero values present.
absl::Status WriteJson(Stream stream, const google::protobuf::Message& message);

// The functions below show each option that a message of the daemon names as its flag.

// Prints a job's warnings to standard error.
void PrintWarnings(const v1::Job& job);

// Prints a job's warnings, and then its summary or JSON. The summary goes to standard error if the
// result has taken standard output. The page of --report is never printed.
absl::Status ReportJob(const Arguments& arguments, v1::Job job);

// Reports how a command that waits for a job ended, and returns `status`. If the command failed,
// JSON shows a job with that error. `job` is empty if none was submitted.
absl::Status ReportOutcome(const Arguments& arguments, v1::Job job, absl::Status status);

}  // namespace ballast::cli
