// Each column is gathered in row order and summarised by one thread, so nothing depends on the
// number of threads.

#include "core/table/features/statistics.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <optional>
#include <span>

#include "core/table/features/matrix_columns.h"

namespace ballast::table {
namespace {

// A median of more values than this is first bracketed by a sample of them.
constexpr size_t kLeastSampledValues = 2048;
constexpr size_t kLanes = 4;

// Several blocks are added up side by side, since each addition waits for the one before.
template <typename Term>
double Sum(std::span<const double> values, Term term) {
  double total = 0;
  for (; values.size() >= kLanes * kSumBlock; values = values.subspan(kLanes * kSumBlock)) {
    std::array<double, kLanes> sums = {};
    for (size_t i = 0; i < kSumBlock; ++i) {
      for (size_t lane = 0; lane < kLanes; ++lane) sums[lane] += term(values[lane * kSumBlock + i]);
    }
    for (const double sum : sums) total += sum;
  }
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

// Takes one pass, and selects among the few values that lie between two of a sample's. It returns
// nothing if the median is not between those.
std::optional<double> BracketedMedian(std::span<const double> values) {
  const int64_t count = values.size();
  const int64_t reach = std::cbrt(count);
  std::vector<double> sample(reach * reach / 2);
  for (size_t i = 0; i < sample.size(); ++i) sample[i] = values[i * count / sample.size()];
  const double low = ValueAt(sample.size() / 2 - reach, sample, 0);
  const double high = ValueAt(sample.size() / 2 + reach, sample, 0);

  Buffer<double> between(count + 1);
  int64_t below = 0;
  int64_t up_to_low = 0;
  int64_t up_to_high = 0;
  int64_t inside = 0;
  for (const double value : values) {
    below += value < low;
    up_to_low += value <= low;
    up_to_high += value <= high;
    between[inside] = value;
    inside += int{value > low} & int{value < high};
  }
  if (below > (count - 1) / 2 || up_to_high <= count / 2) return std::nullopt;
  const auto at = [&](int64_t rank) {
    if (rank < up_to_low) return low;
    if (rank >= up_to_low + inside) return high;
    return ValueAt(rank - up_to_low, std::span(between).first(inside), 0);
  };
  return std::midpoint(at((count - 1) / 2), at(count / 2));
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
  // The sums below follow the order that Median leaves, and stored jobs rely on their last bits.
  if (summary.missing > 0) summary.median = Median(values, zeros);
  std::ranges::fill(cells.last(summary.missing), summary.median);

  double least = zeros > 0 ? 0 : cells[0];
  double most = least;
#pragma omp simd reduction(min : least) reduction(max : most)
  for (int64_t i = 0; i < count - zeros; ++i) {
    least = std::min(least, cells[i]);
    most = std::max(most, cells[i]);
  }
  // The sign of a zero would otherwise depend on the order of the comparisons.
  summary.minimum = least + 0.0;
  summary.maximum = most + 0.0;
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
  if (summary.missing == 0 && medians == Medians::kAll) {
    const bool is_sampled = zeros == 0 && values.size() >= kLeastSampledValues;
    const std::optional<double> found = is_sampled ? BracketedMedian(values) : std::nullopt;
    summary.median = found ? *found : Median(values, zeros);
  }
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
