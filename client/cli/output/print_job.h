// Printing jobs and other messages, as text or as JSON.

#pragma once

#include "absl/status/status.h"
#include "google/protobuf/message.h"

#include "client/cli/flags/arguments.h"
#include "client/cli/output/streams.h"

namespace ballast::cli {

// Under its proto field names, with zero values present.
absl::Status WriteJson(Stream stream, const google::protobuf::Message& message);

// Prints a job's warnings, then its summary or JSON. They go to standard error if the result has
// taken standard output. Neither has the page of --report.
absl::Status ReportJob(const Arguments& arguments, v1::Job job);

// Reports how a command that waits for a job ended, and returns `status`. Whatever made it fail,
// JSON shows a job with that error; `job` is empty if there never was one.
absl::Status ReportOutcome(const Arguments& arguments, v1::Job job, absl::Status status);

}  // namespace ballast::cli
