#include "core/table/features/matrix_columns.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"

#include "base/cancellation.h"
#include "core/table/features/matrix.h"

namespace ballast::table {

MatrixColumns::MatrixColumns(const kernels::MatrixView& matrix) : matrix_(matrix) {
  if (!matrix.sparse()) return;
  const int64_t first = matrix.row_starts[0];
  const std::span<const int32_t> value_columns(matrix.value_columns + first,
                                               matrix.stored_values());
  absl::flat_hash_map<int32_t, int64_t> places;  // At first counts, then where a value goes next.
  for (const int32_t column : value_columns) ++places[column];
  columns_.reserve(places.size());
  for (const auto& [column, count] : places) columns_.push_back(column);
  CancellableSort(columns_);
  for (const int32_t column : columns_) {
    const int64_t count = std::exchange(places[column], starts_.back());
    starts_.push_back(starts_.back() + count);
  }
  cells_.resize(value_columns.size());
  matrix.Visit([&](const auto* values) {
    for (size_t i = 0; i < cells_.size(); ++i) {
      PollCancellation(i);
      cells_[places[value_columns[i]]++] = values[first + i];
    }
  });
}

void MatrixColumns::ForEach(ThreadPool& pool, const std::function<void(const Column&)>& read) {
  const int64_t rows = matrix_.rows;
  if (matrix_.sparse()) {
    const int64_t grain = RowsPerTask(cells_.size() / starts_.size());
    pool.ForRanges(size(), grain, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        const int64_t stored = starts_[i + 1] - starts_[i];
        read({i, columns_[i], std::span(cells_).subspan(starts_[i], stored), rows - stored});
      }
    });
    return;
  }
  const int64_t width = matrix_.columns;
  pool.ForRanges(width, RowsPerTask(rows), [&](int64_t begin, int64_t end) {
    Buffer<double> cells(rows);
    for (int64_t column = begin; column < end; ++column) {
      matrix_.Visit([&](const auto* values) {
        for (int64_t i = 0; i < rows; ++i) cells[i] = values[i * width + column];
      });
      read({column, static_cast<int32_t>(column), cells});
    }
  });
}

}  // namespace ballast::table
