#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "kernels/neighbors/definition.h"
#include "kernels/neighbors/search.h"

namespace ballast::kernels {

// Returns up to `count` distinct numbers below `size`, in ascending order. They are the same on
// every call.
std::vector<int32_t> SampleIndices(int64_t size, int64_t count);

// A copy of sparse rows.
struct SparseRows {
  int64_t Size(int64_t row) const { return starts[row + 1] - starts[row]; }

  // See SparseDistance.
  double Distance(int64_t row, const SparseRows& other, int64_t other_row, double limit) const {
    const int64_t other_start = other.starts[other_row];
    return SparseDistance(columns.data() + starts[row], values.data() + starts[row], Size(row),
                          other.columns.data() + other_start, other.values.data() + other_start,
                          other.Size(other_row), limit);
  }

  std::vector<int64_t> starts;
  std::vector<int32_t> columns;
  std::vector<double> values;
};

// Some of a set's points, in the order in which a back end is to lay them out. The points and the
// indices must outlive it.
class Selection {
 public:
  Selection(const Points& points, std::span<const int32_t> indices)
      : points_(&points), indices_(indices) {}

  int64_t size() const { return indices_.size(); }
  const Points& points() const { return *points_; }
  int32_t Index(int64_t position) const { return indices_[position]; }
  int64_t RowNumber(int64_t position) const { return points_->RowNumber(Index(position)); }
  const int32_t* Codes(int64_t position) const {
    return points_->codes + int64_t{Index(position)} * points_->code_columns;
  }

  // Calls `function(position, values)` from `begin` to `end`, with the whole row, zeros included,
  // as a `const float*` or a `const double*`.
  template <typename Function>
  void ForEachRow(int64_t begin, int64_t end, const Function& function) const {
    points_->values.Visit([&](const auto* values) {
      if (points_->values.sparse()) {
        ForEachSparseRow(values, begin, end, function);
      } else {
        ForEachDenseRow(values, begin, end, function);
      }
    });
  }

  // Starts to bring the beginning of a dense row into the cache.
  void Prefetch(int64_t position) const {
    constexpr int64_t kLineBytes = 64;
    const MatrixView& matrix = points_->values;
    if (matrix.sparse()) return;
    const int64_t row_bytes = matrix.columns * matrix.value_bytes();
    const char* row = static_cast<const char*>(matrix.values) + Index(position) * row_bytes;
    for (int64_t byte = 0; byte < std::min(row_bytes, 8 * kLineBytes) + kLineBytes;
         byte += kLineBytes) {
      __builtin_prefetch(row + byte);
    }
  }

  // These two are for sparse points only.
  int64_t StoredValues() const;
  SparseRows GatherSparse() const;

  // Returns a row-major array of size() x code_columns.
  std::vector<int32_t> GatherCodes() const;

 private:
  template <typename T, typename Function>
  void ForEachDenseRow(const T* values, int64_t begin, int64_t end,
                       const Function& function) const {
    constexpr int64_t kRowsAhead = 8;
    const int64_t columns = points_->values.columns;
    for (int64_t position = begin; position < end; ++position) {
      Prefetch(std::min(position + kRowsAhead, end - 1));
      function(position, values + Index(position) * columns);
    }
  }

  template <typename T, typename Function>
  void ForEachSparseRow(const T* values, int64_t begin, int64_t end,
                        const Function& function) const {
    const MatrixView& matrix = points_->values;
    std::vector<T> row;
    for (int64_t position = begin; position < end; ++position) {
      const int64_t* starts = matrix.row_starts + Index(position);
      row.assign(matrix.columns, 0);
      for (int64_t at = starts[0]; at < starts[1]; ++at) row[matrix.value_columns[at]] = values[at];
      function(position, std::as_const(row).data());
    }
  }

  const Points* points_;
  std::span<const int32_t> indices_;
};

}  // namespace ballast::kernels
