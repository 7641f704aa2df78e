#pragma once

#include <span>
#include <vector>

#include "absl/status/statusor.h"

#include "core/io/files/part.h"

namespace ballast::io::delta {

// The files of a log that make up its newest version.
struct LogSegment {
  std::vector<Part> checkpoint;  // The pieces of one checkpoint, if the log has any.
  std::vector<Part> commits;     // Those after it, oldest first.
};

// Chooses the newest complete checkpoint and the later commits, by their names alone. Parts outside
// the log, and names that it does not know, are ignored. InvalidArgument if a commit is missing.
absl::StatusOr<LogSegment> NewestSegment(std::span<const Part> parts);

}  // namespace ballast::io::delta
