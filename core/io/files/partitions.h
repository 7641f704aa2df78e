#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "arrow/type_fwd.h"

#include "core/io/files/input.h"

namespace ballast::io {

// What stands for a null value in the name of a folder.
inline constexpr std::string_view kNullPartition = "__HIVE_DEFAULT_PARTITION__";

// The columns that folders named key=value stand for, with one row for each part. Each is int64 or
// float64 if all of its values are, and otherwise utf8. Keys that `stored` has are left out.
absl::StatusOr<std::shared_ptr<arrow::RecordBatch>> PartitionColumns(
    const std::vector<Input>& inputs, const arrow::Schema& stored);

}  // namespace ballast::io
