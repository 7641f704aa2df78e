#include "core/evaluate/appended_rows.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <iterator>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "base/arithmetic.h"
#include "base/cancellation.h"
#include "core/evaluate/near_copies.h"

namespace ballast::evaluate {
namespace {

// Minus the logarithm of the chance that the last labels would all lie in their range.
constexpr double kLeastSurprise = 25;
constexpr int64_t kLeastEarlierRows = 5;
constexpr int64_t kQueries = 128;
// An interpolated row is at most halfway to a neighbour, which need not be the nearest one.
constexpr double kCloseShare = 0.6;

struct Run {
  int64_t rows = 0;
  double low = kInfinity;
  double high = -kInfinity;
};

// Returns the last rows whose range of labels is the least likely to be chance, or no rows.
Run FindLastRun(std::span<const double> labels) {
  std::vector<double> sorted;
  std::ranges::copy_if(labels, std::back_inserter(sorted), [](double x) { return !std::isnan(x); });
  CancellableSort(sorted);
  Run best;
  double most = kLeastSurprise;
  int64_t inside = 0;  // So many of all the labels lie in the run's range.
  for (Run run; ++run.rows < std::ssize(sorted);) {
    PollCancellation(run.rows);
    const double label = labels[labels.size() - run.rows];
    if (std::isnan(label)) break;
    if (label < run.low || label > run.high) {
      run.low = std::min(run.low, label);
      run.high = std::max(run.high, label);
      inside =
          std::ranges::upper_bound(sorted, run.high) - std::ranges::lower_bound(sorted, run.low);
    }
    if (inside - run.rows < kLeastEarlierRows) continue;
    const double surprise =
        run.rows * std::log((1.0 * sorted.size() - run.rows) / (inside - run.rows));
    if (surprise > most) best = run;
    most = std::max(most, surprise);
  }
  return best;
}

// Measures squared distances to some rows, in their standard deviations. Another category, or a
// missing number beside a present one, adds 1.
class References {
 public:
  References(const LabelledPoints& read, std::span<const int64_t> rows)
      : points_(read.points()), rows_(rows), scales_(InverseDeviations(points_.values, rows)) {}

  // Returns the distance and the number of the nearest row, other than `row` and `skipped`.
  std::pair<double, int64_t> Nearest(int64_t row, int64_t skipped) const {
    std::pair<double, int64_t> nearest = {kInfinity, row};
    points_.values.Visit([&](const auto* values) {
      const int64_t columns = scales_.size();
      const int codes = points_.code_columns;
      for (const int64_t other : rows_) {
        ThrowIfCancelled();
        double sum = other == row || other == skipped ? kInfinity : 0;
        for (int c = 0; c < codes; ++c)
          sum += points_.codes[row * codes + c] != points_.codes[other * codes + c];
        for (int64_t c = 0; c < columns && sum < nearest.first; ++c) {
          const double a = values[row * columns + c];
          const double b = values[other * columns + c];
          const double difference = (a - b) * scales_[c];
          sum += std::isnan(difference) ? std::isnan(a) != std::isnan(b) : difference * difference;
        }
        if (sum < nearest.first) nearest = {sum, other};
      }
    });
    return nearest;
  }

 private:
  const kernels::Points points_;
  const std::span<const int64_t> rows_;
  const std::vector<double> scales_;
};

CloseRows CountClose(const References& references, std::span<const int64_t> rows,
                     ThreadPool& pool) {
  const std::span<const int64_t> queries = rows.first(std::min(std::ssize(rows), kQueries));
  std::vector<CloseRows> each(queries.size());
  pool.ForRanges(queries.size(), 1, [&](int64_t i, int64_t /*end*/) {
    const auto [distance, nearest] = references.Nearest(queries[i], queries[i]);
    if (distance == 0) return;
    const double next = references.Nearest(nearest, queries[i]).first;
    each[i] = {1, distance <= kCloseShare * kCloseShare * next, {queries[i], nearest}};
  });
  CloseRows all;
  for (const CloseRows& one : each) {
    all.queries += one.queries;
    all.fits += one.fits;
    if (one.fits > 0) all.example = one.example;
  }
  return all;
}

}  // namespace

std::optional<AppendedRows> ExamineAppendedRows(const LabelledPoints& read, ThreadPool& pool) {
  if (read.numbers.view().sparse()) return std::nullopt;
  const Run run = FindLastRun(read.labels);
  // A table that is ranked by its label, say in each year, also ends with one range.
  const auto last = std::span(read.labels).last(run.rows);
  if (std::ranges::is_sorted(last) || std::ranges::is_sorted(last, std::greater()))
    return std::nullopt;
  const int64_t first = std::ssize(read.labels) - run.rows;
  std::vector<int64_t> earlier;
  for (int64_t row = 0; row < first; ++row) {
    if (run.low <= read.labels[row] && read.labels[row] <= run.high) earlier.push_back(row);
  }
  earlier = DistinctByHash(read.points(), earlier, pool);
  if (std::ssize(earlier) < kLeastEarlierRows) return std::nullopt;
  std::vector<int64_t> appended(run.rows);
  std::iota(appended.begin(), appended.end(), first);
  const References references(read, earlier);
  return AppendedRows{
      .count = run.rows,
      .appended = CountClose(references, DistinctByHash(read.points(), appended, pool), pool),
      .earlier = CountClose(references, earlier, pool)};
}

}  // namespace ballast::evaluate
