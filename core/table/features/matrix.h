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

  // Makes a matrix with no rows and no columns.
  Matrix() = default;
  // Makes a dense, row-major matrix.
  Matrix(Values values, int64_t rows, int64_t columns)
      : values_(std::move(values)), rows_(rows), columns_(columns) {}
  // Makes a CSR matrix. `row_starts` begins with 0 and has one entry more than there are rows.
  Matrix(Values values, Buffer<int32_t> value_columns, Buffer<int64_t> row_starts, int64_t columns);

  // Copies the given rows, in the given order, keeping layout and precision.
  static Matrix Take(const kernels::MatrixView& from, std::span<const int64_t> rows,
                     ThreadPool& pool);

  // Returns what Take would for distinct rows. If they are most of a matrix of long rows, they are
  // moved within its own memory, which saves a copy.
  Matrix Keep(std::span<const int64_t> rows, ThreadPool& pool) &&;

  kernels::MatrixView view() const;
  int64_t rows() const { return rows_; }
  int64_t columns() const { return columns_; }

  // Converts the matrix to float32 if that changes no value.
  void Narrow(ThreadPool& pool);
  // Converts the matrix to float64, and returns the stored values so that they can be changed in
  // place.
  std::span<double> Widen(ThreadPool& pool);

 private:
  Values values_;
  Buffer<int32_t> value_columns_;
  Buffer<int64_t> row_starts_;  // This is empty if the matrix is dense.
  int64_t rows_ = 0;
  int64_t columns_ = 0;
};

inline bool FitsFloat32(double value) {
  return static_cast<float>(value) == value || std::isnan(value);
}

// Returns how many rows of this length are worth one task of a parallel loop.
int64_t RowsPerTask(int64_t row_length);

}  // namespace ballast::table
