#include "core/table/features/matrix_columns.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"

#include "base/arithmetic.h"
#include "base/cancellation.h"
#include "core/table/features/matrix.h"

namespace ballast::table {
namespace {

constexpr int64_t kMostCopiedCells = kMiB;
constexpr int64_t kMostCopiedColumns = 8;
constexpr int64_t kTasksPerThread = 2;
constexpr int64_t kLineCells = 8;
constexpr int64_t kRowsAhead = 32;

}  // namespace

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
  // Neighbouring columns share cache lines, so a task copies several in one pass over the rows.
  const int64_t at_once = std::clamp<int64_t>(
      std::min(kMostCopiedCells / (rows + 1), width / pool.threads()), 1, kMostCopiedColumns);
  const int64_t grain = std::max(RowsPerTask(rows), width / pool.threads() / kTasksPerThread);
  const int64_t pitch = rows + kLineCells;  // Or the copies might all compete for one cache set.
  pool.ForRanges(width, RoundUp(grain, at_once), [&](int64_t begin, int64_t end) {
    Buffer<double> cells(at_once * pitch);
    for (int64_t first = begin; first < end; first += at_once) {
      ThrowIfCancelled();
      const int64_t count = std::min(at_once, end - first);
      matrix_.Visit([&](const auto* values) {
        for (int64_t i = 0; i < rows; ++i) {
          __builtin_prefetch(values + std::min(i + kRowsAhead, rows - 1) * width + first);
          for (int64_t c = 0; c < count; ++c) cells[c * pitch + i] = values[i * width + first + c];
        }
      });
      for (int64_t c = 0; c < count; ++c) {
        read({first + c, static_cast<int32_t>(first + c),
              std::span(cells).subspan(c * pitch, rows)});
      }
    }
  });
}

}  // namespace ballast::table
