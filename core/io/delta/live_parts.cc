#include "core/io/delta/live_parts.h"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"

#include "base/cancellation.h"
#include "base/status_macros.h"
#include "core/io/arrow_status.h"
#include "core/io/delta/log_paths.h"
#include "core/io/delta/snapshot.h"

namespace ballast::io::delta {
namespace {

// The sizes are only what the log claims, and their sum must leave room for arithmetic.
constexpr int64_t kMaxTableBytes = int64_t{1} << 56;

}  // namespace

absl::StatusOr<LiveParts> FindLiveParts(std::span<const Part> log, const Locate& locate) {
  ASSIGN_OR_RETURN(Snapshot snapshot, ReadSnapshot(log));
  LiveParts live = {.parts = std::move(snapshot.log)};
  std::set<std::string> paths;  // Several data files may share a file of deletion vectors.
  for (const LiveFile& file : snapshot.files) {
    live.bytes += std::clamp<int64_t>(file.bytes, 0, kMaxTableBytes - live.bytes);
    paths.insert(file.path);
    if (!file.deletion_vector) continue;
    const absl::StatusOr<std::optional<std::string>> path = file.deletion_vector->Path();
    RETURN_IF_ERROR(Within(TableName(log), path.status()));
    if (*path) paths.insert(**path);
  }
  for (const std::string& path : paths) {
    RETURN_IF_ERROR(CheckCancelled());
    absl::StatusOr<Part> part = locate(path);
    if (!part.ok()) {
      return Within(
          absl::StrCat(TableName(log), ": the Delta log names a file that cannot be read"),
          part.status());
    }
    part->folder = FolderName(path);
    live.parts.push_back(*std::move(part));
  }
  return live;
}

}  // namespace ballast::io::delta
