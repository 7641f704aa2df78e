#pragma once

#include <cstdint>

#include "kernels/neighbors/search.h"
#include "kernels/neighbors/selection.h"

namespace ballast::resample {

// Measures single distances on the host, by the search's own definition. It copies the numbers of
// the points as float64, and their codes must outlive it. It is immutable.
class HostPoints {
 public:
  explicit HostPoints(const kernels::Points& points);

  // `other` has the same columns, and is sparse if these points are.
  double SquaredDistance(int64_t row, const HostPoints& other, int64_t other_row,
                         double code_penalty) const;

 private:
  kernels::Points points_;
  kernels::SparseRows rows_;  // Only the values, if the points are dense.
};

}  // namespace ballast::resample
