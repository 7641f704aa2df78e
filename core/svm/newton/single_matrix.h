// A solver's rows as the one matrix that kernels::Algebra takes.

#pragma once

#include <cstdint>
#include <span>

#include "base/buffer.h"
#include "base/thread_pool.h"
#include "kernels/matrix.h"
#include "kernels/svm/rows.h"

namespace ballast::svm {

// It has at least one column. It may be moved, but a copy would view the original's memory.
class SingleMatrix {
 public:
  // Stacks the parts of `rows`, which must outlive this. The matrix is sparse if they are mostly
  // zeros. A single part that already has a suitable layout is not copied.
  SingleMatrix(const kernels::SvmRows& rows, ThreadPool& pool);
  // Copies the listed rows of a matrix.
  SingleMatrix(const kernels::MatrixView& from, std::span<const int32_t> rows);

  SingleMatrix(SingleMatrix&&) = default;
  SingleMatrix& operator=(SingleMatrix&&) = default;

  const kernels::MatrixView& view() const { return view_; }
  int64_t copied_bytes() const {
    return (own_.starts.size() + own_.values.size()) * sizeof(double) +
           own_.columns.size() * sizeof(int32_t);
  }

 private:
  void ViewOwn(int64_t rows, int64_t columns);

  kernels::CompressedRows own_;  // Dense rows use only its values.
  kernels::MatrixView view_;
};

// Calls `use(column, value)` for each value that a row stores.
template <typename Use>
void ForEachValue(const kernels::MatrixView& matrix, int64_t row, const Use& use) {
  matrix.Visit([&](const auto* values) {
    if (matrix.sparse()) {
      for (int64_t i = matrix.row_starts[row]; i < matrix.row_starts[row + 1]; ++i) {
        use(int64_t{matrix.value_columns[i]}, double{values[i]});
      }
    } else {
      values += row * matrix.columns;
      for (int64_t c = 0; c < matrix.columns; ++c) use(c, double{values[c]});
    }
  });
}

}  // namespace ballast::svm
