// A folder of Parquet parts, as Ballast writes it. It holds files such as
// "year=2020/part-00000.parquet" and a marker, which shows that the folder is complete and that
// Ballast wrote it. Only such a folder, or an empty one, is ever replaced.

#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace ballast {

inline constexpr char kSuccessMarker[] = "_SUCCESS";
// How the marker starts. Spark's has the same name, and other contents.
inline constexpr std::string_view kSuccessText = "Ballast wrote this folder.\n";

// An object store cannot rename, so this object stands among the parts while they are put in place.
// It is named as data but is none, so that a reader fails instead of reading some of the parts. It
// is a partition of its own, because Spark skips a file that lies beside partitions.
inline constexpr char kIncompleteFolder[] = "BALLAST_INCOMPLETE=true";
inline constexpr char kIncompleteMarker[] = "BALLAST_INCOMPLETE=true/marker.parquet";
inline constexpr std::string_view kIncompleteText = "Ballast has not finished this folder.\n";

// Returns whether an output's name asks for a folder.
inline bool NamesFolder(std::string_view name) { return name.ends_with('/'); }

// The path of a part within the folder. `partition` is empty, or ends in '/'.
std::string PartPath(std::string_view partition, int64_t number);
// Returns whether PartPath could have made this path, from folders named key=value.
bool IsPartPath(std::string_view path);

// The FailedPrecondition error for a folder that may not be replaced, because it holds `file`.
absl::Status HoldsOtherDataError(std::string_view folder, std::string_view file);

// Takes the parts of a folder, one after another. After an error, or without Commit, no folder
// appears. Not thread-safe.
class PartsWriter {
 public:
  virtual ~PartsWriter() = default;

  // Ends the current part, and begins one at a new path that IsPartPath.
  virtual absl::Status StartPart(const std::string& path) = 0;
  virtual absl::Status Append(std::string_view bytes) = 0;
  // Adds the marker, and makes the folder appear. The last call.
  virtual absl::Status Commit() = 0;
};

}  // namespace ballast
