#include "core/resample/neighbors/host_points.h"

#include <numeric>
#include <vector>

#include "kernels/neighbors/definition.h"

namespace ballast::resample {

HostPoints::HostPoints(const kernels::Points& points) : points_(points) {
  if (points.values.sparse()) {
    std::vector<int32_t> all(points.size());
    std::iota(all.begin(), all.end(), 0);
    rows_ = kernels::Selection(points, all).GatherSparse();
  } else {
    points.values.Visit([&](const auto* values) {
      rows_.values.assign(values, values + points.values.stored_values());
    });
  }
}

double HostPoints::SquaredDistance(int64_t row, const HostPoints& other, int64_t other_row,
                                   double code_penalty) const {
  double sum = 0;
  if (points_.values.sparse()) {
    sum = rows_.Distance(row, other.rows_, other_row, kernels::kInfinity);
  } else {
    const int64_t width = points_.values.columns;
    for (int64_t column = 0; column < width; ++column) {
      sum = kernels::AddSquare(
          sum, rows_.values[row * width + column] - other.rows_.values[other_row * width + column]);
    }
  }
  const int codes = points_.code_columns;
  return kernels::AddPenalties(sum, points_.codes + row * codes,
                               other.points_.codes + other_row * codes, codes, code_penalty);
}

}  // namespace ballast::resample
