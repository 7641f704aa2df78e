#pragma once

#include <cmath>
#include <cstdint>
#include <span>
#include <utility>
#include <variant>

#include "base/buffer.h"
#include "base/thread_pool.h"
#include "kernels/matrix.h"

namespace ballast::table {

// Owns what a kernels::MatrixView shows. A view stays valid when the matrix is moved.
class Matrix {
 public:
  using Values = std::variant<Buffer<float>, Buffer<double>>;

  // No rows and no columns.
  Matrix() = default;
  // Dense and row-major.
  Matrix(Values values, int64_t rows, int64_t columns)
      : values_(std::move(values)), rows_(rows), columns_(columns) {}
  // CSR. `row_starts` begins with 0 and has one entry more than there are rows.
  Matrix(Values values, Buffer<int32_t> value_columns, Buffer<int64_t> row_starts, int64_t columns);

  // Copies the given rows, in the given order, keeping layout and precision.
  static Matrix Take(const kernels::MatrixView& from, std::span<const int64_t> rows,
                     ThreadPool& pool);

  kernels::MatrixView view() const;
  int64_t rows() const { return rows_; }
  int64_t columns() const { return columns_; }

  // Goes to float32 if that changes no value.
  void Narrow(ThreadPool& pool);
  // Goes to float64, and returns the stored values for changing in place.
  std::span<double> Widen(ThreadPool& pool);

 private:
  Values values_;
  Buffer<int32_t> value_columns_;
  Buffer<int64_t> row_starts_;  // Empty if dense.
  int64_t rows_ = 0;
  int64_t columns_ = 0;
};

inline bool FitsFloat32(double value) {
  return static_cast<float>(value) == value || std::isnan(value);
}

// How many rows of this length are worth one task of a parallel loop.
int64_t RowsPerTask(int64_t row_length);

}  // namespace ballast::table
