#include "core/io/object_store/unfinished_folder.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "arrow/buffer.h"
#include "arrow/io/interfaces.h"

#include "base/arithmetic.h"
#include "base/parts_folder.h"
#include "base/status_macros.h"
#include "core/io/arrow_status.h"
#include "core/io/object_store/object_file.h"

namespace ballast::io {
namespace {

constexpr int64_t kMaxMarkerBytes = kKiB;

absl::StatusOr<std::string> ReadMarker(arrow::fs::FileSystem& store, const std::string& folder) {
  const absl::StatusOr<ObjectFile> marker = ObjectFile::Open(store, folder + kIncompleteMarker);
  if (absl::IsNotFound(marker.status())) {
    return absl::FailedPreconditionError("a job replaced it while it was listed; try again");
  }
  RETURN_IF_ERROR(marker.status());
  ASSIGN_OR_RETURN(const auto bytes, FromArrow(marker->Reader()->ReadAt(
                                         0, std::min(marker->size(), kMaxMarkerBytes))));
  return bytes->ToString();
}

}  // namespace

std::string IncompleteMarkerText(std::string_view staging, int64_t parts) {
  return absl::StrCat(kIncompleteText, staging, "/ holds all its parts: ", parts, ".\n");
}

absl::StatusOr<StagedParts> FindStagedParts(arrow::fs::FileSystem& store, const std::string& folder,
                                            std::span<const arrow::fs::FileInfo> listed) {
  ASSIGN_OR_RETURN(const std::string text, ReadMarker(store, folder));
  const std::string_view rest = absl::StripPrefix(text, kIncompleteText);
  const std::string_view staging = rest.substr(0, rest.find('/'));
  StagedParts staged = {.root = absl::StrCat(folder, staging, "/")};
  for (const arrow::fs::FileInfo& file : listed) {
    std::string_view path = file.path();
    if (file.IsFile() && absl::ConsumePrefix(&path, staged.root) && IsPartPath(path)) {
      staged.files.push_back(file);
    }
  }
  if (staged.files.empty() || text != IncompleteMarkerText(staging, std::ssize(staged.files))) {
    return absl::FailedPreconditionError(
        absl::StrCat("the folder is incomplete, and the copy of its parts that ", kIncompleteMarker,
                     " names is not whole; run the job that writes it again"));
  }
  std::ranges::sort(staged.files, arrow::fs::FileInfo::ByPath());
  return staged;
}

std::string PublishedPath(std::string_view folder, std::string_view path) {
  const size_t slash = path.find('/', folder.size());
  if (!path.substr(folder.size()).starts_with(kStagingPrefix) || slash == std::string_view::npos) {
    return std::string(path);
  }
  return absl::StrCat(folder, path.substr(slash + 1));
}

absl::Status PartOfUnfinishedError(std::string_view folder) {
  return absl::FailedPreconditionError(
      absl::StrCat("the folder ", folder,
                   " is incomplete, so its parts may be missing or from two outputs; name that "
                   "folder itself, or run the job that writes it again"));
}

absl::Status CheckNotInUnfinished(arrow::fs::FileSystem& store, std::string_view prefix) {
  for (size_t slash = prefix.rfind('/');
       slash != std::string_view::npos && absl::StrContains(prefix.substr(slash), '=');
       slash = prefix.rfind('/')) {
    prefix = prefix.substr(0, slash);
    absl::Status found =
        ObjectFile::Open(store, absl::StrCat(prefix, "/", kIncompleteMarker)).status();
    if (found.ok()) return PartOfUnfinishedError(absl::StrCat(prefix, "/"));
    // Credentials for one partition may not reach the folder above it.
    if (absl::IsUnavailable(found)) return found;
  }
  return absl::OkStatus();
}

}  // namespace ballast::io
