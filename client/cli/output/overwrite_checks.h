// Keeps a command's outputs from replacing its inputs, or one another. A name may be a path, a
// file:// URI or "-". A URI counts as this machine's file even with --server, since the daemon may
// share that file. The daemon checks what lies in object stores.

#pragma once

#include <string>

#include "absl/status/status.h"

#include "ballast/v1/job.pb.h"

namespace ballast::cli {

// Fails if `name` is a path at which there is no input, or if `output` would replace the input or
// become a part of it. `output` may be empty.
absl::Status CheckSource(const std::string& name, const std::string& output);

// Makes the same check for the table and the model that a submitted job names. They need no longer
// exist.
absl::Status CheckSources(const v1::JobSpec& spec, const std::string& output);

// Returns whether two outputs are one file, which need not exist.
bool IsSameOutput(const std::string& one, const std::string& other);

}  // namespace ballast::cli
