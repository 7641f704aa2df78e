#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "arrow/filesystem/type_fwd.h"

#include "core/io/files/part.h"
#include "core/io/object_store/object_uri.h"

namespace ballast::io {

struct ObjectListing {
  std::vector<Part> parts;  // Named by their URIs.
  int64_t bytes = 0;
};

// The object of that name; else those below that prefix, as ListParts has it for a folder; else,
// for a glob, those that match or lie below a match. `*`, `?` and `[..]` stay within one name.
// NotFound if there are none. For the prefix of a Delta table, it lists only the table's log.
// For that of an unfinished folder of parts, it lists the whole copy (unfinished_folder.h).
absl::StatusOr<ObjectListing> ListObjects(const std::shared_ptr<arrow::fs::FileSystem>& store,
                                          const ObjectUri& uri);

// Returns InvalidArgument if an output at `uri` would lie in a table that table_logs.h knows. It
// passes over the prefixes that the credentials may not list, but not over a failure of the store.
absl::Status CheckObjectOutsideTables(arrow::fs::FileSystem& store, const ObjectUri& uri);

// Returns whether ListObjects could find `object` under `uri`, were it there.
bool WouldList(const ObjectUri& uri, const ObjectUri& object);

}  // namespace ballast::io
