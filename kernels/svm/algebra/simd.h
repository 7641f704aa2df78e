// The inner loops of the host's algebra, for the widest vectors that the processor has. Each runs
// on the calling thread.

#pragma once

#include <cstdint>
#include <span>

#include "kernels/matrix.h"

namespace ballast::kernels {

// Writes the dot product of each listed row with `weights`.
void DotRows(const MatrixView& matrix, std::span<const int32_t> rows, const double* weights,
             double* products);

// Adds each listed row, multiplied by its coefficient, to `sum`.
void AddRows(const MatrixView& matrix, std::span<const int32_t> rows, const double* coefficients,
             double* sum);

// Row-major numbers in the host's memory.
struct HostBlock {
  double* values;
  int64_t rows;
  int64_t pitch;
};

// Adds factor x left x the transpose of right to `result`. The first two have `depth` columns.
void AddProduct(double factor, const HostBlock& left, const HostBlock& right, int64_t depth,
                const HostBlock& result);

}  // namespace ballast::kernels
