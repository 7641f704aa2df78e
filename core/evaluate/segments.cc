#include "core/evaluate/segments.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <numeric>
#include <utility>

#include "base/cancellation.h"
#include "core/table/features/matrix.h"
#include "core/table/features/statistics.h"
#include "kernels/neighbors/definition.h"

namespace ballast::evaluate {
namespace {

using kernels::kInfinity;
using kernels::MatrixView;
using kernels::Neighbor;
using kernels::Points;

// The ends of a segment are sought among this many nearest rows by each metric, and one end among
// the first kAnchors of them all.
constexpr int kNearest = 48;
constexpr int kAnchors = 8;
// These share one pass over the references.
constexpr int64_t kQueriesPerTask = 8;
// No tolerance is finer than this share of a value, since it may have been computed in float32.
constexpr double kFloat32Error = 3e-7;
// In units of the last digit. Rounding three rows leaves an error of about 0.4, and truncating one
// leaves 0.58.
constexpr double kTolerance = 0.65;

// One unit in the last digit of the shortest decimal that gives the value, which is not 0.
double LastDigit(double value) {
  std::array<char, 32> text{};
  char* const last = &text.back();
  const double size = std::abs(value);
  constexpr auto kFormat = std::chars_format::scientific;
  char* const end = table::FitsFloat32(size)
                        ? std::to_chars(text.data(), last, static_cast<float>(size), kFormat).ptr
                        : std::to_chars(text.data(), last, size, kFormat).ptr;
  const char* const exponent = std::find(text.data(), end, 'e');
  const int64_t decimals = std::max<int64_t>(exponent - text.data() - 2, 0);
  const int64_t place = std::strtol(exponent + 1, nullptr, 10) - decimals;
  return std::pow(10.0, std::min<int64_t>(place, 0));
}

// The nearest rows to one query so far. It keeps one row for each distance and none at distance 0,
// so that copies do not crowd out the rest.
class NearestRows {
 public:
  double limit() const { return limit_; }
  const std::vector<Neighbor>& rows() const { return rows_; }

  void Offer(double distance, int64_t row) {
    if (!(distance < limit_) || distance == 0) return;
    const auto place = std::ranges::lower_bound(rows_, distance, {}, &Neighbor::distance);
    if (place != rows_.end() && place->distance == distance) return;
    rows_.insert(place, {.distance = distance, .row = row});
    if (std::ssize(rows_) <= kNearest) return;
    rows_.pop_back();
    limit_ = rows_.back().distance;
  }

 private:
  std::vector<Neighbor> rows_;  // Nearest first.
  double limit_ = kInfinity;
};

// The oversampler may have chosen neighbours with or without scaling, so both are searched.
struct Neighbors {
  // The rows of both lists, nearest first.
  std::vector<int64_t> Merge() const {
    std::vector<int64_t> merged;
    for (size_t rank = 0; rank < kNearest; ++rank) {
      for (const NearestRows* list : {&standardized, &unscaled}) {
        if (rank >= list->rows().size()) continue;
        const int64_t row = list->rows()[rank].row;
        if (std::ranges::find(merged, row) == merged.end()) merged.push_back(row);
      }
    }
    return merged;
  }

  NearestRows unscaled;
  NearestRows standardized;  // Empty for sparse rows.
};

struct Scale {
  double deviation;
  double inverse_variance;
};

std::vector<Scale> ScalesOf(const MatrixView& numbers, std::span<const int64_t> rows,
                            ThreadPool& pool) {
  std::vector<Scale> scales;
  if (numbers.sparse()) return scales;
  const table::Matrix sample = table::Matrix::Take(numbers, rows, pool);
  for (const auto& column : table::Summarize(sample.view(), table::Medians::kWhereMissing, pool)) {
    const double inverse = 1 / (column.deviation * column.deviation);
    scales.push_back({column.deviation, std::isfinite(inverse) ? inverse : 0});
  }
  return scales;
}

// A missing cell is one deviation from any value, and so is one category from another.
template <typename T>
void OfferDense(const Points& points, const T* values, std::span<const Scale> scales, int64_t query,
                int64_t row, Neighbors& neighbors) {
  constexpr size_t kColumnsPerCheck = 8;
  const T* const a = values + query * scales.size();
  const T* const b = values + row * scales.size();
  double unscaled = 0;
  double standardized = 0;
  for (size_t begin = 0; begin < scales.size(); begin += kColumnsPerCheck) {
    for (size_t j = begin; j < std::min(begin + kColumnsPerCheck, scales.size()); ++j) {
      double difference = static_cast<double>(a[j]) - b[j];
      if (std::isnan(difference)) [[unlikely]] {
        difference = std::isnan(a[j]) && std::isnan(b[j]) ? 0 : scales[j].deviation;
      }
      unscaled += difference * difference;
      standardized += difference * difference * scales[j].inverse_variance;
    }
    if (unscaled >= neighbors.unscaled.limit() && standardized >= neighbors.standardized.limit()) {
      return;
    }
  }
  neighbors.unscaled.Offer(unscaled, row);
  if (standardized >= neighbors.standardized.limit()) return;
  const int32_t* const ours = points.codes + query * points.code_columns;
  const int32_t* const theirs = points.codes + row * points.code_columns;
  int differing = 0;
#pragma omp simd reduction(+ : differing)
  for (int j = 0; j < points.code_columns; ++j) differing += ours[j] != theirs[j];
  if (standardized > 0) neighbors.standardized.Offer(standardized + differing, row);
}

// The stored cells of one row, dense or sparse.
struct Row {
  void Read(const MatrixView& numbers, int64_t row) {
    const int64_t begin = numbers.sparse() ? numbers.row_starts[row] : row * numbers.columns;
    const int64_t end = numbers.sparse() ? numbers.row_starts[row + 1] : begin + numbers.columns;
    numbers.Visit([&](const auto* stored) { values.assign(stored + begin, stored + end); });
    if (numbers.sparse()) {
      columns.assign(numbers.value_columns + begin, numbers.value_columns + end);
    } else if (columns.empty()) {
      columns.resize(numbers.columns);
      std::iota(columns.begin(), columns.end(), 0);
    }
  }

  std::vector<int32_t> columns;
  std::vector<double> values;
};

std::vector<Neighbors> FindNearest(const Points& points, std::span<const Scale> scales,
                                   std::span<const int64_t> queries,
                                   std::span<const int64_t> references) {
  const MatrixView& numbers = points.values;
  std::vector<Neighbors> found(queries.size());
  if (!numbers.sparse()) {
    numbers.Visit([&](const auto* values) {
      for (const int64_t row : references) {
        ThrowIfCancelled();
        for (size_t i = 0; i < queries.size(); ++i) {
          OfferDense(points, values, scales, queries[i], row, found[i]);
        }
      }
    });
    return found;
  }
  std::vector<Row> cells(queries.size());
  for (size_t i = 0; i < queries.size(); ++i) cells[i].Read(numbers, queries[i]);
  Row other;
  for (const int64_t row : references) {
    ThrowIfCancelled();
    other.Read(numbers, row);
    for (size_t i = 0; i < queries.size(); ++i) {
      NearestRows& nearest = found[i].unscaled;
      nearest.Offer(
          kernels::SparseDistance(cells[i].columns.data(), cells[i].values.data(),
                                  std::ssize(cells[i].values), other.columns.data(),
                                  other.values.data(), std::ssize(other.values), nearest.limit()),
          row);
    }
  }
  return found;
}

// The row's values in the columns that the query stores. It has none if it stores a value elsewhere
// that would have left a trace in a row interpolated from it.
std::optional<std::vector<double>> InColumnsOf(const Row& query, const Row& row) {
  constexpr double kUnitsLostToRounding = 10;
  std::vector<double> values(query.columns.size());
  size_t place = 0;
  for (size_t j = 0; j < row.columns.size(); ++j) {
    const double value = row.values[j];
    while (place < values.size() && query.columns[place] < row.columns[j]) ++place;
    if (place < values.size() && query.columns[place] == row.columns[j]) {
      values[place] = value;
    } else if (std::abs(value) > 0 && std::abs(value) > kUnitsLostToRounding * LastDigit(value)) {
      return std::nullopt;
    }
  }
  return values;
}

// The rows near a query, measured from it and in its tolerances. So the query is the origin.
struct Neighborhood {
  std::span<const double> operator[](size_t i) const {
    return {offsets.data() + i * columns.size(), columns.size()};
  }

  // Leaves out the columns that vary by less than the band. They cannot tell a fit from a near
  // miss, and may be codes of categories, which are not interpolated.
  Neighborhood WiderThan(double band) const {
    Neighborhood wide = {.rows = rows};
    std::vector<size_t> kept;
    for (size_t j = 0; j < columns.size(); ++j) {
      size_t i = 0;
      while (i < rows.size() && !(std::abs((*this)[i][j]) > band)) ++i;
      if (i == rows.size()) continue;
      kept.push_back(j);
      wide.columns.push_back(columns[j]);
      wide.query.push_back(query[j]);
      wide.tolerances.push_back(tolerances[j]);
    }
    for (size_t i = 0; i < rows.size(); ++i) {
      for (const size_t j : kept) wide.offsets.push_back((*this)[i][j]);
    }
    return wide;
  }

  std::vector<int64_t> rows;  // Nearest first.
  std::vector<int32_t> columns;
  std::vector<double> query;       // Its value in each column.
  std::vector<double> tolerances;  // For each column.
  std::vector<double> offsets;     // Row-major, with NaN where either row lacks the cell.
};

Neighborhood NeighborhoodOf(const MatrixView& numbers, int64_t query_row,
                            std::span<const int64_t> nearest) {
  Row query;
  query.Read(numbers, query_row);
  Neighborhood near = {.columns = query.columns, .query = query.values};
  Row row;
  for (const int64_t number : nearest) {
    row.Read(numbers, number);
    const std::optional<std::vector<double>> values = InColumnsOf(query, row);
    if (!values) continue;
    near.rows.push_back(number);
    near.offsets.insert(near.offsets.end(), values->begin(), values->end());
  }
  const size_t width = near.columns.size();
  for (size_t j = 0; j < width; ++j) {
    // A zero shows no digits, so it takes those of the nearest other value.
    double written = query.values[j];
    double largest = std::abs(written);
    for (size_t i = 0; i < near.rows.size(); ++i) {
      const double value = near[i][j];
      if (written == 0 && !std::isnan(value)) written = value;
      if (i < kAnchors) largest = std::fmax(largest, std::abs(value));
    }
    const double tolerance =
        std::abs(written) > 0 ? std::max(kTolerance * LastDigit(written), kFloat32Error * largest)
                              : 1;
    near.tolerances.push_back(tolerance);
    for (size_t i = 0; i < near.rows.size(); ++i) {
      double& offset = near.offsets[i * width + j];
      offset = (offset - query.values[j]) / tolerance;
    }
  }
  return near;
}

// The point of the line through two rows of a neighbourhood that is nearest to the query.
struct Projection {
  double step = 0;      // 0 at the first row and 1 at the second.
  double distance = 0;  // The root mean square over the columns in which the three rows differ.
  double length = 0;    // From one row to the other.
};

// The rows differ in two columns or more.
Projection Project(std::span<const double> a, std::span<const double> b) {
  double along = 0;
  double squared_length = 0;
  int columns = 0;
  for (size_t j = 0; j < a.size(); ++j) {
    const double extent = b[j] - a[j];
    if (std::isnan(extent)) continue;
    along -= a[j] * extent;
    squared_length += extent * extent;
    columns += a[j] != 0 || b[j] != 0;
  }
  const double step = along / squared_length;
  double squares = 0;
  for (size_t j = 0; j < a.size(); ++j) {
    const double off = a[j] + step * (b[j] - a[j]);
    if (!std::isnan(off)) squares += off * off;
  }
  return {.step = step,
          .distance = std::sqrt(squares / (columns - 1)),
          .length = std::sqrt(squared_length)};
}

// Takes just enough of the nearest rows that rounding does not hide their shape.
std::optional<bool> IsOnCurve(const Neighborhood& near) {
  constexpr size_t kMinRows = 6;
  // In tolerances, and in two columns.
  constexpr double kWantedReach = 20;
  constexpr double kMinReach = 6;
  constexpr double kMaxBend = 0.15;  // As a share of the reach in a column.
  constexpr double kRounding = 2;
  std::vector<double> reach(near.columns.size());
  const auto reaches = [&](double least) {
    return std::ranges::count_if(reach, [&](double of_column) { return of_column > least; }) >= 2;
  };
  size_t rows = 0;
  for (; rows < near.rows.size() && (rows < kMinRows || !reaches(kWantedReach)); ++rows) {
    for (size_t j = 0; j < reach.size(); ++j)
      reach[j] = std::fmax(reach[j], std::abs(near[rows][j]));
  }
  if (rows < kMinRows || !reaches(kMinReach)) return std::nullopt;
  const size_t longest = std::ranges::max_element(reach) - reach.begin();
  size_t farthest = 0;
  while (std::abs(near[farthest][longest]) != reach[longest]) ++farthest;
  for (size_t i = 0; i < rows; ++i) {
    const double step = near[i][longest] / near[farthest][longest];
    for (size_t j = 0; j < reach.size(); ++j) {
      const double off = std::abs(near[i][j] - step * near[farthest][j]);
      if (off > kMaxBend * reach[j] + kRounding) return false;
    }
  }
  return true;
}

// How many of the `counted` columns have the two rows on opposite sides of the query and beyond the
// band, or 0 if any column has both beyond the band on one side.
int ColumnsAcross(std::span<const double> a, std::span<const double> b, double band,
                  std::span<const int> counted) {
  int across = 0;
  for (size_t j = 0; j < a.size(); ++j) {
    if (!(std::abs(a[j]) > band && std::abs(b[j]) > band)) continue;
    if ((a[j] > 0) == (b[j] > 0)) return 0;
    across += counted[j];
  }
  return across;
}

// Returns whether the step is a fraction such as 1/2 or 2/7, to within one part in `length`. The
// largest denominator grows with the length, so that about a seventh of random steps are taken for
// one.
bool IsSimpleFraction(double step, double length) {
  const double largest = std::max(2.0, std::sqrt(length) / 2);
  // The denominators of the continued fraction give the best approximations.
  double rest = step;
  for (double previous = 0, denominator = 1; denominator <= largest;) {
    const double numerator = step * denominator;
    if (std::abs(numerator - std::round(numerator)) <= denominator / length) return true;
    rest = 1 / (rest - std::floor(rest));
    previous = std::exchange(denominator, std::floor(rest) * denominator + previous);
  }
  return false;
}

std::optional<Segment> FirstSegment(const Neighborhood& near, double band) {
  if (near.columns.size() < 2) return std::nullopt;
  // A value of many digits that other rows share is one of few levels, such as a ratio of counts.
  std::vector<int> counted(near.columns.size(), 1);
  for (size_t i = 0; band >= kFineBand && i < near.rows.size(); ++i) {
    for (size_t j = 0; j < counted.size(); ++j) counted[j] &= near[i][j] != 0;
  }
  int pairs_tried = 0;
  for (size_t b = 1; b < near.rows.size(); ++b) {
    for (size_t a = 0; a < std::min<size_t>(b, kAnchors); ++a, ++pairs_tried) {
      const int across = ColumnsAcross(near[a], near[b], band, counted);
      if (across < 2) continue;  // In one column, every row but the extremes is between two others.
      const Projection nearest = Project(near[a], near[b]);
      if (!(nearest.distance <= band) || IsSimpleFraction(nearest.step, nearest.length)) continue;

      Segment segment = {.from = near.rows[a],
                         .to = near.rows[b],
                         .pairs_tried = pairs_tried,
                         .long_columns = across,
                         .fits = nearest.distance <= 1};
      if (!segment.fits) return segment;
      Segment from_origin;
      for (size_t j = 0; j < near.columns.size(); ++j) {
        const double tolerance = near.tolerances[j];
        const double length = (near[b][j] - near[a][j]) * tolerance;
        if (std::isnan(length)) continue;
        // Each end may be off by a tolerance.
        segment.extents.push_back({near.columns[j], length, 2 * tolerance});
        if (std::abs(length) > tolerance)
          from_origin.extents.push_back({near.columns[j], near.query[j], tolerance});
      }
      if (!segment.IsParallelTo(from_origin)) return segment;
    }
  }
  return std::nullopt;
}

}  // namespace

bool Segment::IsParallelTo(const Segment& other) const {
  std::vector<std::pair<Extent, Extent>> shared;
  auto theirs = other.extents.begin();
  for (const Extent& ours : extents) {
    while (theirs != other.extents.end() && theirs->column < ours.column) ++theirs;
    if (theirs != other.extents.end() && theirs->column == ours.column) {
      shared.emplace_back(ours, *theirs);
    }
  }
  if (shared.size() < 2) return false;
  // In every plane with the longest column, the cross product must be within its own error.
  const auto [u, v] = *std::ranges::max_element(shared, {}, [](const auto& pair) {
    return std::abs(pair.first.length) / pair.first.tolerance;
  });
  return std::ranges::all_of(shared, [&](const auto& pair) {
    const auto& [x, y] = pair;
    const double error = x.tolerance * std::abs(v.length) + v.tolerance * std::abs(x.length) +
                         y.tolerance * std::abs(u.length) + u.tolerance * std::abs(y.length);
    return std::abs(x.length * v.length - y.length * u.length) <= error;
  });
}

std::vector<Segments> FindSegments(const Points& points, std::span<const int64_t> queries,
                                   std::span<const int64_t> references, ThreadPool& pool) {
  const std::vector<Scale> scales = ScalesOf(points.values, queries, pool);
  std::vector<Segments> segments(queries.size());
  pool.ForRanges(std::ssize(queries), kQueriesPerTask, [&](int64_t begin, int64_t end) {
    const std::vector<Neighbors> nearest =
        FindNearest(points, scales, queries.subspan(begin, end - begin), references);
    for (int64_t i = begin; i < end; ++i) {
      ThrowIfCancelled();
      Neighborhood near = NeighborhoodOf(points.values, queries[i], nearest[i - begin].Merge());
      segments[i].on_curve = IsOnCurve(near);
      for (size_t band = 0; band < kBands.size(); ++band) {
        near = near.WiderThan(kBands[band]);
        segments[i].by_band[band] = FirstSegment(near, kBands[band]);
      }
    }
  });
  return segments;
}

}  // namespace ballast::evaluate
