#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "base/buffer.h"
#include "base/thread_pool.h"
#include "kernels/matrix.h"

namespace ballast::table {

// Reads a matrix a column at a time: every column of a dense one, or those columns of a sparse one
// that store a value, in ascending order. The matrix must outlive this. Memory does not depend on
// the width of a sparse matrix.
class MatrixColumns {
 public:
  struct Column {
    int64_t place = 0;        // This is its position among the columns that are read.
    int32_t index = 0;        // This is its index in the matrix.
    std::span<double> cells;  // This is a copy in row order, which the reader may change.
    int64_t zeros = 0;        // This counts the cells that a sparse matrix does not store.
  };

  explicit MatrixColumns(const kernels::MatrixView& matrix);

  int64_t size() const { return matrix_.sparse() ? std::ssize(columns_) : matrix_.columns; }

  // Calls `read` concurrently, once for each column. Call it only once.
  void ForEach(ThreadPool& pool, const std::function<void(const Column&)>& read);

 private:
  kernels::MatrixView matrix_;
  // These hold the stored values of a sparse matrix, sorted by column.
  std::vector<int32_t> columns_;
  std::vector<int64_t> starts_ = {0};
  Buffer<double> cells_;
};

}  // namespace ballast::table
