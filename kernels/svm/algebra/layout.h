// How every GPU back end lays out a DataMatrix.
//
// A transposed product is made in two steps, so that it needs no atomic addition. Each column is
// first summed in segments, and then its segments are added up. The segments of dense rows are
// stretches of the list of rows. Sparse rows are stored a second time, by column, and are
// multiplied by a vector that has a coefficient for every row.

#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "base/arithmetic.h"
#include "base/buffer.h"
#include "base/thread_pool.h"
#include "kernels/matrix.h"

namespace ballast::kernels {

// The stored values of a sparse matrix, by column, and by row within a column.
struct ColumnSegments {
  static constexpr int64_t kLongest = 1024;

  Buffer<int64_t> first_segments;  // That of each column, and then the number of segments.
  Buffer<int64_t> starts;          // That of each segment, and then the number of values.
  Buffer<int32_t> rows;
  Buffer<double> values;
};

ColumnSegments SplitIntoColumns(const MatrixView& sparse, ThreadPool& pool);

// The most segments that a column of dense rows has.
inline constexpr int64_t kMostDenseSegments = 1024;

// Returns how many of a list's dense rows make one segment.
constexpr int64_t DenseSegmentRows(int64_t list_size) {
  return std::max<int64_t>(CeilDiv(list_size, kMostDenseSegments), 256);
}

// Returns the ends of the list's strictly ascending runs. No run names a row twice.
std::vector<int64_t> AscendingRunEnds(std::span<const int32_t> rows);

// Implements Algebra::Footprint, for a back end that holds a dense value in `value_bytes`.
int64_t DataMatrixBytes(const MatrixView& matrix, int64_t value_bytes, int64_t longest_list);

// Returns an upper bound of that for every back end, and for any matrix with these sizes. If it is
// dense, a quarter of its cells are among the `values`.
int64_t MostDataMatrixBytes(int64_t rows, int64_t columns, int64_t values, int64_t longest_list);

}  // namespace ballast::kernels
