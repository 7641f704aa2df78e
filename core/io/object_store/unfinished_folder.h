// A folder of parts in an object store is unfinished while it holds kIncompleteMarker. The parts in
// their usual places may then be any mixture of two outputs. The marker names a hidden prefix
// within the folder, which holds all the parts of the newer one. object_folder.h describes the
// writer.

#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "arrow/filesystem/filesystem.h"

namespace ballast::io {

// How the name of a hidden prefix starts.
inline constexpr std::string_view kStagingPrefix = ".ballast-";

// The contents of the marker, for that many parts below the hidden prefix called `staging`.
std::string IncompleteMarkerText(std::string_view staging, int64_t parts);

struct StagedParts {
  std::string root;                        // The hidden prefix, with a '/' at its end.
  std::vector<arrow::fs::FileInfo> files;  // In the order of their paths.
};

// Finds the parts that the marker of `folder` names, among all that is `listed` below the folder.
// Returns FailedPrecondition if any is missing. Here and below, a folder's path ends in '/'.
absl::StatusOr<StagedParts> FindStagedParts(arrow::fs::FileSystem& store, const std::string& folder,
                                            std::span<const arrow::fs::FileInfo> listed);

// Returns where an object below `folder` belongs, which differs from its path if it is staged.
std::string PublishedPath(std::string_view folder, std::string_view path);

// The FailedPrecondition error for an input that reaches into an unfinished folder.
absl::Status PartOfUnfinishedError(std::string_view folder);

// Returns that error if `prefix`, which has no '/' at its end, is a partition of such a folder.
absl::Status CheckNotInUnfinished(arrow::fs::FileSystem& store, std::string_view prefix);

}  // namespace ballast::io
