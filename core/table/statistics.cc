// Each column is gathered in row order and summarised by one thread, so nothing depends on the
// number of threads.

#include "core/table/statistics.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <utility>

#include "absl/container/flat_hash_map.h"

#include "base/buffer.h"
#include "core/table/matrix.h"

namespace ballast::table {
namespace {

// Summing by blocks keeps the rounding error near that of one block.
constexpr size_t kSumBlock = 1024;

template <typename Term>
double Sum(std::span<const double> values, Term term) {
  double total = 0;
  for (size_t begin = 0; begin < values.size(); begin += kSumBlock) {
    double sum = 0;
    for (const double value : values.subspan(begin, std::min(kSumBlock, values.size() - begin))) {
      sum += term(value);
    }
    total += sum;
  }
  return total;
}

// The value at `rank` if `values` and as many more `zeros` were sorted. Reorders the values.
double ValueAt(int64_t rank, std::span<double> values, int64_t zeros) {
  if (zeros > 0) {
    const int64_t negatives = std::ranges::count_if(values, [](double v) { return v < 0; });
    if (rank >= negatives && rank < negatives + zeros) return 0;
    if (rank >= negatives) rank -= zeros;
  }
  std::nth_element(values.begin(), values.begin() + rank, values.end());
  return values[rank];
}

double Median(std::span<double> values, int64_t zeros) {
  const int64_t count = std::ssize(values) + zeros;
  if (count == 0) return 0;
  const double upper = ValueAt(count / 2, values, zeros);
  return count % 2 == 1 ? upper : std::midpoint(ValueAt(count / 2 - 1, values, zeros), upper);
}

// The column is `cells`, which are reordered, and `zeros` more that are not stored.
Summary SummarizeColumn(int32_t column, std::span<double> cells, int64_t zeros, Medians medians) {
  Summary summary = {.column = column};
  const int64_t count = std::ssize(cells) + zeros;
  if (count == 0) return summary;
  summary.missing = std::ranges::remove_if(cells, [](double v) { return std::isnan(v); }).size();
  const std::span<double> values = cells.first(cells.size() - summary.missing);
  if (summary.missing > 0) summary.median = Median(values, zeros);
  std::ranges::fill(cells.last(summary.missing), summary.median);

  summary.minimum = summary.maximum = zeros > 0 ? 0 : cells[0];
  for (const double value : cells) {
    summary.minimum = std::min(summary.minimum, value);
    summary.maximum = std::max(summary.maximum, value);
  }
  summary.mean = summary.minimum;
  if (summary.minimum < summary.maximum) {
    // In units of a power of two near the largest value, no square overflows or vanishes.
    constexpr int kSmallestExponent = -1000;
    const int exponent = std::ilogb(std::max(-summary.minimum, summary.maximum));
    const double scale = std::ldexp(1.0, -std::max(exponent, kSmallestExponent));
    const double mean = Sum(cells, [&](double v) { return v * scale; }) / count;
    const auto square = [&](double v) { return (v * scale - mean) * (v * scale - mean); };
    summary.mean = std::clamp(mean / scale, summary.minimum, summary.maximum);
    summary.deviation = std::sqrt((Sum(cells, square) + zeros * square(0)) / count) / scale;
  }
  if (summary.missing == 0 && medians == Medians::kAll) summary.median = Median(values, zeros);
  return summary;
}

template <typename T>
std::vector<Summary> SummarizeDense(const T* values, const kernels::MatrixView& matrix,
                                    Medians medians, ThreadPool& pool) {
  std::vector<Summary> summaries(matrix.columns);
  pool.ForRanges(matrix.columns, RowsPerTask(matrix.rows), [&](int64_t begin, int64_t end) {
    Buffer<double> cells(matrix.rows);
    for (int64_t column = begin; column < end; ++column) {
      for (int64_t i = 0; i < matrix.rows; ++i) cells[i] = values[i * matrix.columns + column];
      summaries[column] = SummarizeColumn(column, cells, 0, medians);
    }
  });
  return summaries;
}

// Sorts the stored values by column, in memory that does not depend on the matrix's width.
template <typename T>
std::vector<Summary> SummarizeSparse(const T* values, const kernels::MatrixView& matrix,
                                     Medians medians, ThreadPool& pool) {
  const int64_t first = matrix.row_starts[0];
  const std::span<const int32_t> value_columns(matrix.value_columns + first,
                                               matrix.stored_values());
  absl::flat_hash_map<int32_t, int64_t> places;  // At first counts, then where a value goes next.
  for (const int32_t column : value_columns) ++places[column];
  std::vector<int32_t> columns;
  columns.reserve(places.size());
  for (const auto& [column, count] : places) columns.push_back(column);
  std::ranges::sort(columns);
  std::vector<int64_t> starts = {0};
  for (const int32_t column : columns) {
    const int64_t count = std::exchange(places[column], starts.back());
    starts.push_back(starts.back() + count);
  }
  Buffer<double> cells(value_columns.size());
  for (size_t i = 0; i < cells.size(); ++i) cells[places[value_columns[i]]++] = values[first + i];

  std::vector<Summary> summaries(columns.size());
  const int64_t grain = RowsPerTask(cells.size() / starts.size());
  pool.ForRanges(columns.size(), grain, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const int64_t stored = starts[i + 1] - starts[i];
      summaries[i] = SummarizeColumn(columns[i], std::span(cells).subspan(starts[i], stored),
                                     matrix.rows - stored, medians);
    }
  });
  return summaries;
}

}  // namespace

std::vector<Summary> Summarize(const kernels::MatrixView& matrix, Medians medians,
                               ThreadPool& pool) {
  return matrix.Visit([&](const auto* values) {
    return matrix.sparse() ? SummarizeSparse(values, matrix, medians, pool)
                           : SummarizeDense(values, matrix, medians, pool);
  });
}

}  // namespace ballast::table
