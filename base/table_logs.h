// Delta Lake, Apache Iceberg, Apache Hudi and Spark's streaming sink keep a log of which files are
// live. Their files, read as a plain folder, would bring back rows that were deleted or replaced,
// so they are refused. Only a Delta table that is named by its own folder is read, through its log.
// No output is written within such a table either, since its clean-up deletes unlisted files.
// Paths have '/' between their names, on a disk or in an object store.

#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"

namespace ballast {

// Where a Delta table keeps its log, and the pieces of its checkpoints, below its folder.
inline constexpr char kDeltaLog[] = "_delta_log";
inline constexpr char kDeltaSidecars[] = "_delta_log/_sidecars";

// If the path is, or leads through, a part of such a log: its table's folder, with the last '/'.
std::optional<std::string> TableOfLog(std::string_view path);

// InvalidArgument if the path is, or leads through, a part of such a log.
absl::Status CheckNoTableLog(std::string_view path);

// Gives the paths of the entries of a folder, or nothing if it is absent or cannot be listed.
using ListFolder = std::function<std::vector<std::string>(const std::string& folder)>;

// InvalidArgument if any folder above the path has such a log. Lists only the logs' own folders.
absl::Status CheckNoTableLogAbove(std::string_view path, const ListFolder& list);

// The same for an output, whose error calls it `name`.
absl::Status CheckOutputOutsideTables(std::string_view path, std::string_view name,
                                      const ListFolder& list);

// The ListFolder of this machine's disks.
std::vector<std::string> ListLocalFolder(const std::string& folder);

// CheckOutputOutsideTables for a local path, both as it is written and with its links resolved.
absl::Status CheckLocalOutputOutsideTables(const std::string& path, std::string_view name);

}  // namespace ballast
