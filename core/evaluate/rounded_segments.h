// Counts rows that could have been interpolated between two nearby rows and then rounded. This
// suits numbers with too few digits for segments.h, such as ratings and counts.
//
// A column's unit is the smallest gap between its values. A row *fits* if some point between two of
// its neighbours rounds to it in every column, and it has each category from one of the two. Real
// rows fit too, where they are crowded or lie in a plane. To measure that chance, each row also has
// *decoys*: the rounded means of it and two of its neighbours. Among real rows a decoy fits about
// as often as the row. Among interpolated rows it fits less often, because it is off their
// segments.

#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "base/thread_pool.h"
#include "kernels/neighbors/search.h"

namespace ballast::evaluate {

struct RoundedFits {
  int64_t queries = 0;
  int64_t fits = 0;
  int64_t evenly_spaced = 0;  // These fits are midway between two rows, as in a series.
  // These decoys are made with close neighbours, so they stay on a curve.
  int64_t near_decoy_fits = 0;
  int64_t far_decoy_fits = 0;
  // This is a row that fits, and the two that it lies between.
  std::array<int64_t, 3> example = {};
};

// Tests the first `queries` of the `rows` against all of them. They are distinct rows of `points`
// in random order. The points are dense, and NaN is a missing cell. Nothing is tested if the rows
// are too few to fill a neighbourhood. The result does not depend on the number of threads.
RoundedFits CountRoundedFits(const kernels::Points& points, std::span<const int64_t> rows,
                             int64_t queries, ThreadPool& pool);

}  // namespace ballast::evaluate
