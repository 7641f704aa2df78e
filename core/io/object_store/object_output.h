#pragma once

#include <memory>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "arrow/filesystem/type_fwd.h"

#include "core/io/files/output_file.h"
#include "core/io/object_store/object_uri.h"

namespace ballast::io {

// InvalidArgument unless the URI names one object.
absl::Status CheckNamesAnObject(const ObjectUri& uri);

// Starts an upload in parts, so a missing bucket or right shows at once. Whatever is at `uri` stays
// as it is until Commit. For an s3:// URI, `store` is one that StoreClients made.
absl::StatusOr<std::unique_ptr<OutputFile>> CreateObject(
    std::shared_ptr<arrow::fs::FileSystem> store, const ObjectUri& uri);

}  // namespace ballast::io
