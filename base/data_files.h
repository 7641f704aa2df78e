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

// Returns whether a file or folder of this name is no part of a table. As Spark has it, a
// partition's key may start with an underscore.
bool IsHiddenName(std::string_view name);

// Returns whether the path is the folder of a Delta table.
bool IsDeltaTable(const std::filesystem::path& path);

// The commits, checkpoints and sidecars of such a table. InvalidArgument if it has none.
absl::StatusOr<std::vector<DataFile>> ListDeltaLog(const std::filesystem::path& table);

// The files that make up a table at `path`: itself, unless it is a folder; else the files below it
// in the order of their names, less the files and folders that start with '.' or '_'. NotFound if
// there are none, and InvalidArgument for what table_logs.h refuses. Client and daemon share this,
// so that a folder has the same rows in the same order whichever of them opens it. For a Delta
// table, the files of its log come first, and the others include those that are no longer live.
absl::StatusOr<std::vector<DataFile>> ListDataFiles(const std::filesystem::path& path);

// InvalidArgument if what is written at `output` would be a part of the folder at `path`, or if
// `output` is a folder that holds `path`.
absl::Status CheckOutside(const std::filesystem::path& path, const std::filesystem::path& output);

// Returns InvalidArgument if a table's output is named as a workbook or an archive, since Ballast
// writes neither. A client can call it before it submits a job.
absl::Status CheckTableOutputName(std::string_view name);

}  // namespace ballast
