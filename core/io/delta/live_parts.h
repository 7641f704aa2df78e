#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

#include "core/io/files/part.h"

namespace ballast::io::delta {

// Returns the part at a path of the log (log_paths.h), or why it may not be read. The log may name
// any path at all. The part's name must end in the path's last component.
using Locate = std::function<absl::StatusOr<Part>(const std::string& path)>;

struct LiveParts {
  std::vector<Part> parts;
  int64_t bytes = 0;  // Of the data files.
};

// Takes the files of a table's log, and returns the parts that its newest version needs: some of
// the log, the live data files and their deletion vectors. Source::Open reads that version from
// them, or from copies of them, whatever is committed later.
absl::StatusOr<LiveParts> FindLiveParts(std::span<const Part> log, const Locate& locate);

}  // namespace ballast::io::delta
