// Finds rows that lie on the segment between two nearby rows, as interpolated rows do.
//
// A stored number is only as exact as its last digit, so each cell of a query has a tolerance of
// about half a unit in that place. A pair of rows *fits* the query if their segment passes within
// one tolerance of it, as a root mean square over the columns. Real rows fit by chance, and most of
// all when their digits are few. To measure that chance, the search takes the first pair that
// passes within a wider *band* of tolerances. If nothing but chance placed the query, such a pair
// is as likely to pass anywhere in the band, so it fits about once in `band` times, or less often
// with more columns.

#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/thread_pool.h"
#include "kernels/neighbors/search.h"

namespace ballast::evaluate {

// Narrow bands suit rounded numbers. Wide ones need more digits, and tell more from fewer rows.
inline constexpr std::array<double, 4> kBands = {3, 10, 50, 1000};
// From this band on, values have so many digits that an interpolated one is seldom met twice.
inline constexpr double kFineBand = 50;

// A segment joins the first pair of rows that passes within a band of a query. Nearer pairs are
// tried first.
struct Segment {
  struct Extent {
    int32_t column;
    double length;  // This is the signed distance from one end to the other.
    double tolerance;
  };

  // Returns whether the two have the same direction, as far as their tolerances tell.
  bool IsParallelTo(const Segment& other) const;

  int64_t from = 0;  // `from` and `to` are the rows at its ends.
  int64_t to = 0;
  int pairs_tried = 0;  // This counts the pairs that were tried before this one.
  // This counts the columns in which both ends are farther from the query than the band.
  int long_columns = 0;
  bool fits = false;
  // If the segment fits, there is one extent for each column that was compared, in ascending order.
  std::vector<Extent> extents;
};

// Holds what was found around one query.
struct Segments {
  std::array<std::optional<Segment>, kBands.size()> by_band;
  // This says whether the nearest rows are all close to one line through the query, as on a smooth
  // curve. It is unknown if they differ too little to show a shape.
  std::optional<bool> on_curve;
};

// Returns, for each of the `queries`, its segments between rows among the `references`. Both are
// rows of `points`, where NaN is a missing cell, and codes only help to say which rows are near. A
// copy of the query is never an end. A segment does not count if the query divides it in a simple
// ratio, as on a grid or in an evenly spaced series, or if it points at the origin, as where one
// column is another times a price. This takes one pass over the references for every few queries.
// The result does not depend on the number of threads.
std::vector<Segments> FindSegments(const kernels::Points& points, std::span<const int64_t> queries,
                                   std::span<const int64_t> references, ThreadPool& pool);

}  // namespace ballast::evaluate
