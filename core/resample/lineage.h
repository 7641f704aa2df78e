// The columns that say where each row of the output came from.

#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "arrow/type_fwd.h"

#include "base/buffer.h"
#include "core/resample/generate/sampling_table.h"
#include "core/table/rows.h"

namespace ballast::resample {

// Returns the columns ballast_synthetic, ballast_base, ballast_neighbor and ballast_step.
const std::shared_ptr<arrow::Schema>& LineageSchema();

// Returns InvalidArgument if the input already has a column with one of those names.
absl::Status CheckRoomForLineage(const arrow::Schema& input);

// Returns the column that Options::row_number names, or InvalidArgument unless it holds integers.
absl::StatusOr<int> FindRowNumbers(const arrow::Schema& input, std::string_view name);

// Returns that column's cells in `rows`, or InvalidArgument if one is missing or beyond int64.
absl::StatusOr<Buffer<int64_t>> ReadRowNumbers(const table::Rows& rows, std::string_view name);

// Returns the lineage of original rows, which is false in the first column and null in the others.
absl::StatusOr<arrow::ArrayVector> LineageOfOriginals(int64_t rows);

absl::StatusOr<arrow::ArrayVector> LineageOfNewRows(const SamplingTable& sampling_table,
                                                    const Origins& origins);

}  // namespace ballast::resample
