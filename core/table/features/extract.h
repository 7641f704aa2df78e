// This is the first half of encoding. It copies cells into a matrix without changing their values.

#pragma once

#include <cstdint>

#include "absl/status/statusor.h"

#include "base/thread_pool.h"
#include "core/table/features/feature_encoder.h"
#include "core/table/features/matrix.h"
#include "core/table/rows.h"

namespace ballast::table {

// Returns the numeric columns of `encoding`, with NaN for missing cells, and as float32 if that is
// lossless. Only `numbers` and `missing` are set in the result.
absl::StatusOr<Features> ExtractNumbers(const FeatureEncoding& encoding, const Rows& rows,
                                        ThreadPool& pool);

// Returns the size of the first vector in a column, or 0 if all are null.
absl::StatusOr<int64_t> VectorSize(const Rows& rows, int column);

}  // namespace ballast::table
