// Exact nearest neighbours.
//
// The answer is defined, so every back end, memory budget and thread count gives the same table:
// for each query, the k smallest references by (distance, row number), leaving out a reference with
// the query's own row number. A distance is a float64 sum that starts at 0, takes
// fma(difference, difference, sum) for each column in order, and then adds the penalty once for
// each categorical code that differs.

#pragma once

#include <cstdint>
#include <limits>
#include <span>

#include "absl/status/statusor.h"

#include "base/buffer.h"
#include "base/progress.h"
#include "kernels/device.h"
#include "kernels/matrix.h"

namespace ballast::kernels {

// Rows to search from or among, in memory that someone else owns.
struct Points {
  int64_t size() const { return values.rows; }
  int64_t RowNumber(int64_t i) const {
    return row_numbers.empty() ? first_row + i : row_numbers[i];
  }

  MatrixView values;               // May have no columns, if there are codes.
  const int32_t* codes = nullptr;  // Row-major, size() x code_columns. Only equality matters.
  int code_columns = 0;
  // Distinct, one for each point. If empty, the points are numbered from first_row.
  std::span<const int64_t> row_numbers;
  int64_t first_row = 0;
};

// For each query, k neighbours, nearest first.
struct NeighborTable {
  // Fills the last places of a query that has met fewer than k references; its distance is
  // infinite.
  static constexpr int64_t kNone = std::numeric_limits<int64_t>::max();

  std::span<const int64_t> Of(int64_t query) const {
    return {&rows[query * k], static_cast<size_t>(k)};
  }

  int k = 0;
  Buffer<int64_t> rows;      // Row numbers, queries x k.
  Buffer<double> distances;  // Squared, queries x k.
};

struct SearchOptions {
  int k = 5;                // At least 1.
  double code_penalty = 0;  // Finite and not negative.
  Progress progress;
};

// The neighbours of each point among the others. Work is tiled to fit the context's budget.
absl::StatusOr<NeighborTable> FindNeighbors(Context& context, const Points& points,
                                            const SearchOptions& options);

// Merges a block of references into the queries' `table`, which is empty before the first block. No
// row number may come in two blocks. Both sides have the same columns and are both dense or both
// sparse; their precision may differ. Each call sends the queries to the device, so make blocks
// large: a million rows or so.
absl::Status MergeNeighbors(Context& context, const Points& queries, const Points& references,
                            const SearchOptions& options, NeighborTable& table);

}  // namespace ballast::kernels
