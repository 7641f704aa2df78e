// Kernel values of many rows against a panel of a few.
//
// The panel is transposed, so that one of its columns is a few vectors and each value of the other
// row is broadcast against them. Dense rows take the RBF distance from differences. Sparse rows
// visit only their non-zeros, so they expand it as |u|^2 + |v|^2 - 2 u.v, and redo from differences
// any pair for which that cancels.

#pragma once

#include <cstdint>
#include <span>

#include "base/buffer.h"
#include "kernels/svm/kernel_function.h"
#include "kernels/svm/rows.h"

namespace ballast::kernels::cpu {

inline constexpr int kPanelRows = 64;

template <typename Real>
struct StoredRows {
  bool sparse() const { return !compressed.starts.empty(); }

  int64_t columns = 0;
  Buffer<Real> dense;  // Row-major.
  CompressedRows compressed;
  Buffer<Real> norms;  // Squared lengths of the sparse rows.
};

template <typename Real>
struct Panel {
  KernelFunction kernel;
  std::span<const int32_t> members;  // At most kPanelRows.
  // Lines of kPanelRows. Dense: one for each column. Sparse: zeros, then the members' norms, then
  // one for each column that a member uses. Precomputed: the members' serial numbers.
  Buffer<Real> lines;
  Buffer<int32_t> line_of_column;  // Sparse only; 0 where no member uses the column.
  Buffer<int32_t> used_columns;
};

// `members` must outlive the panel's use.
template <typename Real>
void FillPanel(const StoredRows<Real>& stored, const KernelFunction& kernel,
               std::span<const int32_t> members, Panel<Real>& panel);

// Writes kPanelRows values for each of `rows`, `pitch` apart. Those past the members are finite.
template <typename Real>
void KernelValues(const StoredRows<Real>& stored, const Panel<Real>& panel,
                  std::span<const int32_t> rows, int64_t pitch, Real* values);

// Adds to each of `count` sums the product of its kPanelRows `values` with as many `weights`.
template <typename Real>
void AddProducts(const Real* values, const Real* weights, int count, double* sums);

}  // namespace ballast::kernels::cpu
