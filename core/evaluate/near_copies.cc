#include "core/evaluate/near_copies.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/arithmetic.h"
#include "base/cancellation.h"

namespace ballast::evaluate {
namespace {

// Distances are root mean squares over the columns. A cluster is no wider than this, and the next
// row is this many times as far as the cluster's last.
constexpr double kWidestCluster = 0.15;
constexpr double kLeastGap = 3;
// Noise changes every column but the coarse ones. Real rows often differ in just one or two.
constexpr int kLeastChangedColumns = 3;

// Counts and a sensor's whole readings form clusters of their own, a step or two wide.
bool IsNoise(double first, double second) {
  const bool are_whole = first == std::trunc(first) && second == std::trunc(second);
  return std::abs(first - second) > (are_whole ? 2 : 0);
}

template <typename T>
std::optional<int64_t> NearCopyOf(const T* values, std::span<const double> scales, int64_t query,
                                  std::span<const int64_t> references) {
  const int64_t columns = scales.size();
  const T* const own = values + query * columns;
  const double widest = kWidestCluster * kWidestCluster * (columns - std::ranges::count(scales, 0));
  const double gap = kLeastGap * kLeastGap;
  std::vector<std::pair<double, int64_t>> near;  // Squared distances, and their rows.
  for (const int64_t row : references) {
    ThrowIfCancelled();
    const T* const other = values + row * columns;
    double sum = 0;
    for (int64_t c = 0; c < columns && sum < gap * widest; ++c) {
      const double difference = (static_cast<double>(own[c]) - other[c]) * scales[c];
      if (std::isnan(own[c]) != std::isnan(other[c])) sum = kInfinity;
      if (!std::isnan(difference)) sum += difference * difference;
    }
    if (sum > 0 && sum < gap * widest) near.emplace_back(sum, row);
  }
  CancellableSort(near);
  for (size_t i = 0; i < near.size() && near[i].first <= widest; ++i) {
    if (i + 1 < near.size() && near[i + 1].first < gap * near[i].first) continue;
    const T* const last = values + near[i].second * columns;
    int changed = 0;
    for (int64_t c = 0; c < columns; ++c) changed += IsNoise(own[c], last[c]);
    if (changed >= kLeastChangedColumns) return near.front().second;
  }
  return std::nullopt;
}

}  // namespace

std::vector<double> InverseDeviations(const kernels::MatrixView& numbers,
                                      std::span<const int64_t> rows) {
  const int64_t columns = numbers.columns;
  std::vector<double> counts(columns), means(columns), squares(columns);
  numbers.Visit([&](const auto* values) {
    for (const int64_t row : rows) {
      ThrowIfCancelled();
      for (int64_t c = 0; c < columns; ++c) {
        const double value = values[row * columns + c];
        if (std::isnan(value)) continue;
        const double change = value - means[c];
        means[c] += change / ++counts[c];
        squares[c] += change * (value - means[c]);
      }
    }
  });
  for (int64_t c = 0; c < columns; ++c) {
    squares[c] = squares[c] > 0 ? std::sqrt(counts[c] / squares[c]) : 0;
  }
  return squares;
}

std::vector<std::optional<int64_t>> FindNearCopies(const kernels::MatrixView& numbers,
                                                   std::span<const int64_t> queries,
                                                   std::span<const int64_t> references,
                                                   ThreadPool& pool) {
  std::vector<std::optional<int64_t>> found(queries.size());
  const std::vector<double> scales = InverseDeviations(numbers, references);
  numbers.Visit([&](const auto* values) {
    pool.ForRanges(std::ssize(queries), 1, [&](int64_t i, int64_t /*end*/) {
      found[i] = NearCopyOf(values, scales, queries[i], references);
    });
  });
  return found;
}

}  // namespace ballast::evaluate
