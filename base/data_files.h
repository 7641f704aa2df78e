#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace ballast {

struct DataFile {
  std::filesystem::path path;
  std::string folder;  // Where it lies below its table's folder, such as "year=2020/month=1".
};

// Whether a file or folder of this name is no part of a table. As Spark has it, a partition's key
// may start with an underscore.
bool IsHiddenName(std::string_view name);

// The files that make up a table at `path`: itself, unless it is a folder; else the files below it
// in the order of their names, less the files and folders that start with '.' or '_'. NotFound if
// there are none, and InvalidArgument for what table_logs.h refuses. Client and daemon share this,
// so that a folder has the same rows in the same order whichever of them opens it.
absl::StatusOr<std::vector<DataFile>> ListDataFiles(const std::filesystem::path& path);

// InvalidArgument if a file written at `output` would be a part of the folder at `path`.
absl::Status CheckOutside(const std::filesystem::path& path, const std::filesystem::path& output);

// Returns InvalidArgument if a table's output is named as a workbook or an archive, since Ballast
// writes neither. A client can call it before it submits a job.
absl::Status CheckTableOutputName(std::string_view name);

}  // namespace ballast
