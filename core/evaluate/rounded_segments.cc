#include "core/evaluate/rounded_segments.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

namespace ballast::evaluate {
namespace {

using kernels::Points;
using Pair = std::pair<int, int>;  // Two neighbours, by their ranks.

constexpr int kNeighbors = 48;
constexpr Pair kNearDecoy = {3, 7};
constexpr Pair kFarDecoy = {15, 31};
// Units and deviations are taken from this many rows.
constexpr int64_t kSampledRows = 2000;
// A tie could have been rounded either way, so it is no evidence.
constexpr double kHalfUnit = 0.499;
// A row that differs from an end in one column only is on too many segments.
constexpr int kMinChangedColumns = 2;
// A row that is this many units from two others is midway even if rounding has moved it by one.
constexpr double kMinSeriesStep = 3;

struct Scales {
  std::vector<double> units;
  std::vector<double> weights;  // One over the variance, or 0 for a constant column.
};

template <typename T>
Scales RoundedScalesOf(const T* values, int64_t columns, std::span<const int64_t> rows) {
  Scales scales;
  for (int64_t j = 0; j < columns; ++j) {
    std::vector<double> cells;
    for (const int64_t row : rows.first(std::min(kSampledRows, std::ssize(rows)))) {
      if (!std::isnan(values[row * columns + j])) cells.push_back(values[row * columns + j]);
    }
    std::ranges::sort(cells);
    double unit = std::numeric_limits<double>::infinity();
    double mean = 0;
    for (size_t i = 0; i < cells.size(); ++i) {
      mean += cells[i] / cells.size();
      if (i > 0 && cells[i] > cells[i - 1]) unit = std::min(unit, cells[i] - cells[i - 1]);
    }
    double variance = 0;
    for (const double cell : cells) variance += (cell - mean) * (cell - mean) / cells.size();
    scales.units.push_back(unit);
    scales.weights.push_back(std::isfinite(unit) && std::isnormal(variance) ? 1 / variance : 0);
  }
  return scales;
}

// A row near a query.
struct RoundedNeighbor {
  int64_t row = 0;
  std::vector<double> offsets;        // From the query, in whole units. A missing cell has 0.
  std::vector<int> other_categories;  // The columns in which it differs from the query, ascending.
};

// Nearest first.
template <typename T>
std::vector<RoundedNeighbor> NeighborsOf(const T* values, const Points& points,
                                         const Scales& scales, std::span<const int64_t> rows,
                                         int64_t query) {
  const int64_t columns = points.values.columns;
  const auto offset = [&](int64_t row, int64_t j) {
    const double difference =
        static_cast<double>(values[row * columns + j]) - values[query * columns + j];
    return std::isfinite(difference) ? difference : 0;
  };
  const auto differs = [&](int64_t row, int j) {
    return points.codes[row * points.code_columns + j] !=
           points.codes[query * points.code_columns + j];
  };
  std::vector<std::pair<double, int64_t>> distances;
  distances.reserve(rows.size());
  for (int64_t i = 0; i < std::ssize(rows); ++i) {
    if (rows[i] == query) continue;
    double distance = 0;
    for (int64_t j = 0; j < columns; ++j) {
      const double difference = offset(rows[i], j);
      distance += scales.weights[j] * difference * difference;
    }
    for (int j = 0; j < points.code_columns; ++j) distance += differs(rows[i], j);
    distances.emplace_back(distance, i);
  }
  std::ranges::partial_sort(distances, distances.begin() + kNeighbors);

  std::vector<RoundedNeighbor> neighbors(kNeighbors);
  for (int rank = 0; rank < kNeighbors; ++rank) {
    RoundedNeighbor& neighbor = neighbors[rank];
    neighbor.row = rows[distances[rank].second];
    for (int64_t j = 0; j < columns; ++j) {
      neighbor.offsets.push_back(std::round(offset(neighbor.row, j) / scales.units[j]));
    }
    for (int j = 0; j < points.code_columns; ++j) {
      if (differs(neighbor.row, j)) neighbor.other_categories.push_back(j);
    }
  }
  return neighbors;
}

// Returns whether some point between the two rounds to the query.
bool Fits(const RoundedNeighbor& from, const RoundedNeighbor& to) {
  double least_step = 0;
  double most_step = 1;
  int changed_from = 0;
  int changed_to = 0;
  for (size_t j = 0; j < from.offsets.size(); ++j) {
    const double a = from.offsets[j];
    const double b = to.offsets[j];
    if (a * b > 0) return false;
    if (a == b) continue;
    changed_from += a != 0;
    changed_to += b != 0;
    const double length = std::abs(b - a);
    least_step = std::max(least_step, (std::abs(a) - kHalfUnit) / length);
    most_step = std::min(most_step, (std::abs(a) + kHalfUnit) / length);
    if (least_step >= most_step) return false;
  }
  return std::min(changed_from, changed_to) >= kMinChangedColumns &&
         std::ranges::find_first_of(from.other_categories, to.other_categories) ==
             from.other_categories.end();
}

bool IsEvenlySpaced(const RoundedNeighbor& from, const RoundedNeighbor& to) {
  double step = 0;
  double error = 0;
  for (size_t j = 0; j < from.offsets.size(); ++j) {
    error = std::max(error, std::abs(from.offsets[j] + to.offsets[j]));
    if (error > 1) return false;
    step = std::max(step, std::abs(from.offsets[j]));
  }
  return step >= kMinSeriesStep || (error == 0 && Fits(from, to));
}

// The first two neighbours for which `holds` is true.
template <typename Predicate>
std::optional<Pair> FindPair(std::span<const RoundedNeighbor> neighbors, const Predicate& holds) {
  for (int to = 1; to < kNeighbors; ++to) {
    for (int from = 0; from < to; ++from) {
      if (holds(neighbors[from], neighbors[to])) return Pair(from, to);
    }
  }
  return std::nullopt;
}

// The decoy has the query's categories.
bool DecoyFits(std::vector<RoundedNeighbor> neighbors, Pair with) {
  for (size_t j = 0; j < neighbors[0].offsets.size(); ++j) {
    const double decoy =
        std::round((neighbors[with.first].offsets[j] + neighbors[with.second].offsets[j]) / 3);
    for (RoundedNeighbor& neighbor : neighbors) neighbor.offsets[j] -= decoy;
  }
  return FindPair(neighbors, Fits).has_value();
}

RoundedFits TestQuery(int64_t query, const std::vector<RoundedNeighbor>& neighbors) {
  RoundedFits found = {.near_decoy_fits = DecoyFits(neighbors, kNearDecoy),
                       .far_decoy_fits = DecoyFits(neighbors, kFarDecoy)};
  if (const std::optional<Pair> ends = FindPair(neighbors, Fits)) {
    found.fits = 1;
    found.evenly_spaced = FindPair(neighbors, IsEvenlySpaced).has_value();
    found.example = {query, neighbors[ends->first].row, neighbors[ends->second].row};
  }
  return found;
}

}  // namespace

RoundedFits CountRoundedFits(const Points& points, std::span<const int64_t> rows, int64_t queries,
                             ThreadPool& pool) {
  if (std::ssize(rows) <= kNeighbors) return {};
  std::vector<RoundedFits> each(std::min(queries, std::ssize(rows)));
  points.values.Visit([&](const auto* values) {
    const Scales scales = RoundedScalesOf(values, points.values.columns, rows);
    pool.ForRanges(std::ssize(each), 1, [&](int64_t i, int64_t /*end*/) {
      each[i] = TestQuery(rows[i], NeighborsOf(values, points, scales, rows, rows[i]));
    });
  });
  RoundedFits all = {.queries = std::ssize(each)};
  for (const RoundedFits& one : each) {
    all.fits += one.fits;
    all.evenly_spaced += one.evenly_spaced;
    all.near_decoy_fits += one.near_decoy_fits;
    all.far_decoy_fits += one.far_decoy_fits;
    if (one.fits > 0) all.example = one.example;
  }
  return all;
}

}  // namespace ballast::evaluate
