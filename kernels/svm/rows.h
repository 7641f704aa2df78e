#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/buffer.h"
#include "base/thread_pool.h"
#include "kernels/matrix.h"
#include "kernels/svm/kernel_function.h"

namespace ballast::kernels {

// CSR with no stored zeros.
struct CompressedRows {
  Buffer<int64_t> starts;
  Buffer<int32_t> columns;
  Buffer<double> values;
};

// Matrices stacked into one and measured, from which a back end takes the layout that it wants.
// Columns that no sparse row uses may be dropped, since no kernel value depends on them. Rows of a
// precomputed kernel keep all theirs, and are to be held dense.
class SvmRows {
 public:
  static constexpr int64_t kMaxRows = int64_t{1} << 30;
  // A dense copy of sparse rows may have this many cells for each stored value.
  static constexpr int64_t kCellsPerValue = 40;

  // What `parts` view must outlive this. They have at most kMaxRows rows in all, and may differ in
  // width, precision and layout.
  SvmRows(std::span<const MatrixView> parts, KernelKind kind, ThreadPool& pool);

  SvmRows(const SvmRows&) = delete;
  SvmRows& operator=(const SvmRows&) = delete;

  KernelKind kind() const { return kind_; }
  int64_t rows() const { return rows_; }
  int64_t columns() const { return columns_; }
  int64_t nonzeros() const { return nonzeros_; }
  int64_t longest_row() const { return longest_row_; }  // In non-zeros.
  // The rows came sparse, and a dense copy would be out of proportion to them.
  bool must_stay_sparse() const { return must_stay_sparse_; }
  // No row is further than this from the centre; not finite if that overflows. The centre is the
  // origin, but for the RBF kernel, which depends on differences alone: there it lies amid the
  // rows. For a precomputed kernel, it is the root of the largest value's size.
  double radius() const { return radius_; }

  // Writes the rows from `begin` to `end`, each padded with zeros to `pitch` values. Floats are
  // relative to the centre, which saves their digits for what differs; doubles are as given, unless
  // they are `centred`.
  void Expand(int64_t begin, int64_t end, int64_t pitch, float* to) const;
  void Expand(int64_t begin, int64_t end, int64_t pitch, double* to, bool centred = false) const;

  // The rows as given.
  CompressedRows Compress(ThreadPool& pool) const;
  int64_t CompressedBytes() const {
    return nonzeros_ * (sizeof(double) + sizeof(int32_t)) + (rows_ + 1) * sizeof(int64_t);
  }

 private:
  // Calls `function(values, columns, count)` on a row. `columns` is null if the row is dense.
  template <typename Function>
  void VisitRow(int64_t row, const Function& function) const;
  template <typename T>
  void ExpandAbout(const double* centre, int64_t begin, int64_t end, int64_t pitch, T* to) const;

  void DropUnusedColumns();
  void FindCentre();
  void Measure(ThreadPool& pool);
  int64_t RowsPerTask() const;

  std::vector<MatrixView> parts_;
  std::vector<Buffer<int32_t>> renumbered_columns_;  // Viewed by parts_.
  std::vector<Buffer<int64_t>> renumbered_starts_;   // Viewed by parts_.
  KernelKind kind_;
  int64_t rows_ = 0;
  int64_t columns_ = 0;
  int64_t stored_values_ = 0;
  int64_t nonzeros_ = 0;
  int64_t longest_row_ = 0;
  bool must_stay_sparse_ = false;
  std::vector<double> centre_;  // Empty for a precomputed kernel.
  double radius_ = 0;
  Buffer<int32_t> row_nonzeros_;
};

// The dot product of two rows of CompressedRows, or their squared distance from exact differences.
constexpr double MergeRows(const int64_t* starts, const int32_t* columns, const double* values,
                           int32_t left, int32_t right, bool distance) {
  int64_t a = starts[left];
  int64_t b = starts[right];
  const int64_t a_end = starts[left + 1];
  const int64_t b_end = starts[right + 1];
  double sum = 0;
  while (a < a_end || b < b_end) {
    const int32_t a_column = a < a_end ? columns[a] : INT32_MAX;
    const int32_t b_column = b < b_end ? columns[b] : INT32_MAX;
    const double u = a_column <= b_column ? values[a++] : 0;
    const double v = b_column <= a_column ? values[b++] : 0;
    sum += distance ? (u - v) * (u - v) : u * v;
  }
  return sum;
}

}  // namespace ballast::kernels
