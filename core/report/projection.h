#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "kernels/matrix.h"

namespace ballast::report {

struct Projection {
  std::vector<std::array<double, 2>> points;  // There is one finite point for each row.
  std::array<double, 2> variance_shares = {};
};

// Projects all the rows onto the first two principal components of the first `fitted_rows`, which
// it finds by power iteration. A component that does not exist is 0 throughout.
Projection Project(const kernels::MatrixView& rows, int64_t fitted_rows);

}  // namespace ballast::report
