#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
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
  // A non-zero of a sparse row costs about as much as this many cells of a dense one.
  static constexpr int64_t kSparseCost = 4;

  // What `parts` view must outlive this. They have at most kMaxRows rows in all, and may differ in
  // width, precision and layout.
  SvmRows(std::span<const MatrixView> parts, KernelKind kind, ThreadPool& pool);

  // The `chosen` rows of `matrix` as queries of `model`: with its columns, centre and layout, so
  // that no row bears on how another is held. Values in other columns are left out. Queries
  // are only for Expand and, if the model may be sparse, Compress.
  SvmRows(const SvmRows& model, const MatrixView& matrix, std::span<const int64_t> chosen,
          ThreadPool& pool);

  // The same `rows`, with their columns and centre, but with each stored value of the `moved` ones,
  // which ascend, replaced by `move(column, value)`. `rows` must outlive this.
  SvmRows(const SvmRows& rows, std::span<const int64_t> moved,
          const std::function<double(int64_t column, double value)>& move, ThreadPool& pool);

  SvmRows(const SvmRows&) = delete;
  SvmRows& operator=(const SvmRows&) = delete;

  // Room on a device for queries, which follow the rows themselves.
  struct Room {
    int64_t rows = 0;
    int64_t nonzeros = 0;
    double radius = 0;  // No query is further from the centre.
  };
  void set_room(const Room& room) { room_ = room; }
  const Room& room() const { return room_; }
  int64_t rows_with_room() const { return rows_ + room_.rows; }
  int64_t nonzeros_with_room() const { return nonzeros_ + room_.nonzeros; }
  double radius_with_room() const { return std::max(radius_, room_.radius); }

  // Where a row would lie as a query. This follows from its values alone, however they are stored.
  struct Position {
    double distance;  // From the centre, as for radius().
    double left_out;  // The sum of the squares of the values that are left out.
    bool whole;       // This says whether the others are all whole numbers.
  };
  // Calls `use` for each row of `matrix`, on the pool's threads.
  void Locate(const MatrixView& matrix, ThreadPool& pool,
              const std::function<void(int64_t row, const Position& position)>& use) const;

  // Returns the rows with the columns that are kept, if they are one matrix. It lasts as this does.
  std::optional<MatrixView> AsGiven() const {
    return parts_.size() == 1 && chosen_.empty() && moved_.empty() ? std::optional(parts_[0])
                                                                   : std::nullopt;
  }

  KernelKind kind() const { return kind_; }
  int64_t rows() const { return rows_; }
  int64_t columns() const { return columns_; }
  int64_t nonzeros() const { return nonzeros_; }
  int64_t longest_row() const { return longest_row_; }  // In non-zeros.
  // The rows came sparse, and a dense copy would be out of proportion to them.
  bool must_stay_sparse() const { return must_stay_sparse_; }
  // A back end may hold the rows sparse: they must stay so, or are mostly zeros.
  bool may_be_sparse() const {
    return kind_ != KernelKind::kPrecomputed &&
           (must_stay_sparse_ || nonzeros_ * kSparseCost < rows_ * columns_);
  }
  // Returns whether the rows may be sparse and hold only whole numbers. Their queries in kFloat32
  // must then be whole too.
  bool IsSparseAndWhole(ThreadPool& pool) const;
  bool stores_every_cell() const { return stored_values_ == rows_ * columns_; }
  void ForEachValue(int64_t row,
                    const std::function<void(int64_t column, double value)>& use) const;
  double centre(int64_t column) const { return centre_[column]; }
  double centre_length() const;
  // No row is further than this from the centre; not finite if that overflows. The centre is the
  // origin, but for the RBF kernel, which depends on differences alone: there it lies amid the
  // rows. For a precomputed kernel, it is the root of the largest value's size.
  double radius() const { return radius_; }
  // Each row's distance from the centre, which a precomputed kernel does not have.
  Buffer<double> Distances(ThreadPool& pool) const;

  // Writes the rows from `begin` to `end`, each padded with zeros to `pitch` values. Floats are
  // relative to the centre, which saves their digits for what differs; doubles are as given, unless
  // they are `centred`.
  void Expand(int64_t begin, int64_t end, int64_t pitch, float* to) const;
  void Expand(int64_t begin, int64_t end, int64_t pitch, double* to, bool centred = false) const;

  // The rows as given. Their starts count from `first_value`, for rows that are to follow others.
  CompressedRows Compress(ThreadPool& pool, int64_t first_value = 0) const;
  // With the room.
  int64_t CompressedBytes() const {
    return nonzeros_with_room() * (sizeof(double) + sizeof(int32_t)) +
           (rows_with_room() + 1) * sizeof(int64_t);
  }

 private:
  template <typename Function>
  void VisitRow(int64_t row, const Function& function) const;
  template <typename T>
  void ExpandAbout(const double* centre, int64_t begin, int64_t end, int64_t pitch, T* to) const;

  // Calls `keep(column, value)` on the non-zeros of a query that have a column here, which it is
  // given. Returns the sum of the squares of the others.
  template <typename Keep>
  double Project(const MatrixView& matrix, int64_t row, const Keep& keep) const;

  bool UsesMostColumns(ThreadPool& pool) const;
  void DropUnusedColumns(ThreadPool& pool);
  void CopyProjected(const SvmRows& model, ThreadPool& pool);
  void FindCentre();
  // Returns a function of a visited row's values, columns and count.
  auto SquaredDistanceFromCentre() const;
  void Measure(ThreadPool& pool);
  int64_t RowsPerTask() const;

  std::vector<MatrixView> parts_;
  std::vector<Buffer<int32_t>> renumbered_columns_;  // Viewed by parts_.
  std::vector<Buffer<int64_t>> renumbered_starts_;   // Viewed by parts_.
  Buffer<double> projected_values_;                  // Viewed by parts_.
  // What each column was numbered in the matrices, if any were dropped. Ascending.
  std::optional<std::vector<int32_t>> kept_columns_;
  std::span<const int64_t> chosen_;  // Of the one part's rows. Empty for all.
  // The rows whose values are replaced, in ascending order, and where each one's values start.
  std::vector<int64_t> moved_;
  std::vector<int64_t> moved_starts_;
  std::vector<double> moved_values_;
  Room room_;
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

// The squared distance of sparse rows may be expanded as |u|^2 + |v|^2 - 2 u.v, unless both of
// these hold. Below this gamma x |u|^2, the rounding cannot reach a kernel value's 40th bit. One
// row's norm decides, since the expansion cancels only if the other's is about the same.
constexpr bool MayCancel(double gamma, double norm) { return gamma * norm >= 0x1p10; }
// A distance below this share of |u|^2 + |v|^2 has lost too many digits.
constexpr bool HasCancelled(double distance, double norms) { return distance <= 0x1p-16 * norms; }

// Returns the dot product of two sparse rows, or their squared distance from exact differences.
template <typename T>
constexpr double MergeRows(const int64_t* starts, const int32_t* columns, const T* values,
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
