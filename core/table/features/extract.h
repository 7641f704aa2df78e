// The first half of encoding: cells as they are, side by side in a matrix.

#pragma once

#include <cstdint>

#include "absl/status/statusor.h"

#include "base/thread_pool.h"
#include "core/table/features/feature_encoder.h"
#include "core/table/features/matrix.h"
#include "core/table/rows.h"

namespace ballast::table {

// The numeric columns of `encoding`, with NaN for missing cells, as float32 if that is lossless.
// Sets `numbers` and `missing` of the result.
absl::StatusOr<Features> ExtractNumbers(const FeatureEncoding& encoding, const Rows& rows,
                                        ThreadPool& pool);

// The size of the first vector in a column, or 0 if all are null.
absl::StatusOr<int64_t> VectorSize(const Rows& rows, int column);

}  // namespace ballast::table
