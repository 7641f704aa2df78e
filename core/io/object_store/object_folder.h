// A folder of parts in an object store, which can neither rename nor put several objects at once.
//
// The parts are uploaded below a hidden prefix within the folder, which readers skip. Committing
// puts kIncompleteMarker, which names that prefix. This one request replaces the output, since
// Ballast reads a folder that has the marker from that prefix (unfinished_folder.h). Committing
// then deletes the earlier parts, copies the new ones into place within the store, puts
// kSuccessMarker, and deletes kIncompleteMarker. The hidden prefix is deleted only after that. So
// the old output or the new one is whole after every request, and other programs fail on the marker
// in between.
//
// Nothing can lock the folder. A writer that finds another's traces puts its marker back and fails,
// and none deletes the recent uploads of another, so the marker always names a whole output.

#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "arrow/filesystem/type_fwd.h"

#include "base/parts_folder.h"
#include "core/io/object_store/object_file.h"
#include "core/io/object_store/object_uri.h"

namespace ballast::io {

// InvalidArgument unless the URI names a prefix within a bucket.
absl::Status CheckNamesAFolder(const ObjectUri& uri);

// Returns the kSuccessMarker of the folder, unless it has none or is incomplete. Each that Ballast
// writes has this size and a version of its own.
absl::StatusOr<std::optional<ObjectFile>> FindSuccessMarker(arrow::fs::FileSystem& store,
                                                            const ObjectUri& uri);
int64_t ObjectMarkerBytes();

// Returns FailedPrecondition, now and from Commit, if the prefix holds anything that
// parts_folder.h does not allow to be replaced. Commit cannot be cancelled. `store` is as for
// CreateObject.
absl::StatusOr<std::unique_ptr<PartsWriter>> CreateObjectFolder(
    std::shared_ptr<arrow::fs::FileSystem> store, const ObjectUri& uri);

}  // namespace ballast::io
