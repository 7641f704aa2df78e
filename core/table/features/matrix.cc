#include "core/table/features/matrix.h"

#include <algorithm>
#include <atomic>
#include <vector>

#include "base/arithmetic.h"

namespace ballast::table {
namespace {

constexpr int64_t kValuesPerTask = 1 << 16;
constexpr int64_t kLeastMovedColumns = 128;  // For each thread.

template <typename To, typename From>
Buffer<To> Convert(const Buffer<From>& from, ThreadPool& pool) {
  Buffer<To> to(from.size());
  pool.ForRanges(from.size(), kValuesPerTask, [&](int64_t begin, int64_t end) {
    std::copy(from.begin() + begin, from.begin() + end, to.begin() + begin);
  });
  return to;
}

template <typename T>
Matrix TakeDense(const T* from, int64_t columns, std::span<const int64_t> rows, ThreadPool& pool) {
  Buffer<T> values(rows.size() * columns);
  pool.ForRanges(rows.size(), RowsPerTask(columns), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      std::copy_n(from + rows[i] * columns, columns, values.data() + i * columns);
    }
  });
  return {std::move(values), std::ssize(rows), columns};
}

// Moves row from[i] to row i, in the columns from `begin` to `end`. `from` is a permutation.
template <typename T>
void Permute(std::span<const int64_t> from, int64_t columns, int64_t begin, int64_t end,
             T* values) {
  const auto part = [&](int64_t row) {
    return std::span(values + row * columns + begin, end - begin);
  };
  std::vector<bool> placed(from.size());
  std::vector<T> first(end - begin);
  for (int64_t start = 0; start < std::ssize(from); ++start) {
    if (placed[start] || from[start] == start) continue;
    std::ranges::copy(part(start), first.begin());
    for (int64_t row = start; !placed[row]; row = from[row]) {
      std::ranges::copy(from[row] == start ? std::span(first) : part(from[row]), part(row).begin());
      placed[row] = true;
    }
  }
}

template <typename T>
Matrix TakeSparse(const T* from, const kernels::MatrixView& view, std::span<const int64_t> rows,
                  ThreadPool& pool) {
  Buffer<int64_t> starts(rows.size() + 1);
  starts[0] = 0;
  for (size_t i = 0; i < rows.size(); ++i) {
    starts[i + 1] = starts[i] + view.row_starts[rows[i] + 1] - view.row_starts[rows[i]];
  }
  Buffer<T> values(starts.back());
  Buffer<int32_t> columns(starts.back());
  const int64_t mean_length = starts.back() / std::ssize(starts);
  pool.ForRanges(rows.size(), RowsPerTask(mean_length), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const int64_t first = view.row_starts[rows[i]];
      const int64_t length = starts[i + 1] - starts[i];
      std::copy_n(from + first, length, values.data() + starts[i]);
      std::copy_n(view.value_columns + first, length, columns.data() + starts[i]);
    }
  });
  return {std::move(values), std::move(columns), std::move(starts), view.columns};
}

}  // namespace

int64_t RowsPerTask(int64_t row_length) { return 1 + kValuesPerTask / (1 + row_length); }

Matrix::Matrix(Values values, Buffer<int32_t> value_columns, Buffer<int64_t> row_starts,
               int64_t columns)
    : values_(std::move(values)),
      value_columns_(std::move(value_columns)),
      row_starts_(std::move(row_starts)),
      rows_(std::ssize(row_starts_) - 1),
      columns_(columns) {}

Matrix Matrix::Take(const kernels::MatrixView& from, std::span<const int64_t> rows,
                    ThreadPool& pool) {
  return from.Visit([&](const auto* values) {
    return from.sparse() ? TakeSparse(values, from, rows, pool)
                         : TakeDense(values, from.columns, rows, pool);
  });
}

Matrix Matrix::Keep(std::span<const int64_t> rows, ThreadPool& pool) && {
  const int64_t part_columns = CeilDiv(columns_, pool.threads());
  if (!row_starts_.empty() || 2 * std::ssize(rows) < rows_ || part_columns < kLeastMovedColumns) {
    return Take(view(), rows, pool);
  }
  std::vector<int64_t> from(rows.begin(), rows.end());
  std::vector<bool> kept(rows_);
  for (const int64_t row : rows) kept[row] = true;
  for (int64_t row = 0; row < rows_; ++row) {
    if (!kept[row]) from.push_back(row);
  }
  const auto keep = [&](auto& values) {
    pool.ForRanges(columns_, part_columns, [&](int64_t begin, int64_t end) {
      Permute(from, columns_, begin, end, values.data());
    });
    values.resize(rows.size() * columns_);
  };
  std::visit(keep, values_);
  return {std::move(values_), std::ssize(rows), columns_};
}

kernels::MatrixView Matrix::view() const {
  return std::visit(
      [&](const auto& values) {
        if (row_starts_.empty()) return kernels::MatrixView::Dense(values.data(), rows_, columns_);
        return kernels::MatrixView::Sparse(values.data(), value_columns_.data(), row_starts_,
                                           columns_);
      },
      values_);
}

void Matrix::Narrow(ThreadPool& pool) {
  const auto* wide = std::get_if<Buffer<double>>(&values_);
  if (wide == nullptr) return;
  std::atomic<bool> lossless = true;
  pool.ForRanges(wide->size(), kValuesPerTask, [&](int64_t begin, int64_t end) {
    if (lossless && !std::all_of(wide->begin() + begin, wide->begin() + end, FitsFloat32)) {
      lossless = false;
    }
  });
  if (lossless) values_ = Convert<float>(*wide, pool);
}

std::span<double> Matrix::Widen(ThreadPool& pool) {
  if (const auto* narrow = std::get_if<Buffer<float>>(&values_)) {
    values_ = Convert<double>(*narrow, pool);
  }
  return std::get<Buffer<double>>(values_);
}

}  // namespace ballast::table
