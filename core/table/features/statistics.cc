// Each column is gathered in row order and summarised by one thread, so nothing depends on the
// number of threads.

#include "core/table/features/statistics.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "core/table/features/matrix_columns.h"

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
ColumnStatistics SummarizeColumn(int32_t column, std::span<double> cells, int64_t zeros,
                                 Medians medians) {
  ColumnStatistics summary = {.column = column};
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

}  // namespace

std::vector<ColumnStatistics> Summarize(const kernels::MatrixView& matrix, Medians medians,
                                        ThreadPool& pool) {
  MatrixColumns columns(matrix);
  std::vector<ColumnStatistics> summaries(columns.size());
  columns.ForEach(pool, [&](const MatrixColumns::Column& column) {
    summaries[column.place] = SummarizeColumn(column.index, column.cells, column.zeros, medians);
  });
  return summaries;
}

}  // namespace ballast::table
