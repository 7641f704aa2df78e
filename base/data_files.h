#pragma once

#include <filesystem>
#include <vector>

#include "absl/status/statusor.h"

namespace ballast {

// The files that make up a table at `path`: itself, unless it is a folder; else the files below it
// in the order of their names, less the files and folders that start with '.' or '_'. NotFound if
// there are none. Client and daemon share this, so that a folder has the same rows in the same
// order whichever of them opens it.
absl::StatusOr<std::vector<std::filesystem::path>> ListDataFiles(const std::filesystem::path& path);

}  // namespace ballast
