#pragma once

#include <memory>
#include <span>

#include "absl/status/statusor.h"
#include "arrow/type_fwd.h"

#include "core/io/delta/snapshot.h"
#include "core/io/delta/table_schema.h"

namespace ballast::io::delta {

// Returns the value of a partition column for each file, in the column's type. The log has them as
// text, and an empty text is null. A timestamp that names no zone is taken to be in UTC.
absl::StatusOr<std::shared_ptr<arrow::Array>> PartitionValues(const Column& column,
                                                              std::span<const LiveFile> files);

}  // namespace ballast::io::delta
