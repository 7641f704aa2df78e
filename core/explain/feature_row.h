#pragma once

#include <cstdint>
#include <span>

#include "kernels/matrix.h"

namespace ballast::explain {

// A view of the stored values of one row of a float64 matrix, which may be dense or sparse.
struct FeatureRow {
  FeatureRow(const kernels::MatrixView& matrix, int64_t row) {
    const int64_t start = matrix.sparse() ? matrix.row_starts[row] : row * matrix.columns;
    const int64_t end = matrix.sparse() ? matrix.row_starts[row + 1] : start + matrix.columns;
    values = std::span(static_cast<const double*>(matrix.values) + start, end - start);
    if (matrix.sparse()) features = matrix.value_columns + start;
  }

  int32_t feature(size_t entry) const { return features == nullptr ? entry : features[entry]; }

  std::span<const double> values;
  const int32_t* features = nullptr;  // This is null if the row is dense.
};

}  // namespace ballast::explain
