// Linear algebra in float64, for the solvers that take Newton steps. A device without float64 has
// pairs of floats in its place. Every sum has a fixed order, so results repeat bit for bit.

#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "absl/status/statusor.h"

#include "base/progress.h"
#include "kernels/matrix.h"
#include "kernels/svm/kernel_function.h"

namespace ballast::kernels {

// Numbers in a device's memory. They start undefined, and must not outlive their context.
class NumberArray {
 public:
  virtual ~NumberArray() = default;
};

// A row-major matrix within a NumberArray that someone else owns.
struct MatrixBlock {
  MatrixBlock Part(int64_t row, int64_t column, int64_t height, int64_t width) const {
    return {array, start + row * pitch + column, height, width, pitch};
  }

  NumberArray* array = nullptr;
  int64_t start = 0;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t pitch = 0;  // The distance from one row to the next.
};

// result = factor x left x the transpose of right. The result overlaps neither of the two, and no
// block is empty.
struct MatrixProduct {
  MatrixBlock left;
  MatrixBlock right;
  MatrixBlock result;
  double factor = 1;
  bool adds = false;  // This says whether the product is added to what the result holds.
  bool lower_only =
      false;  // This says whether the result may be left undefined above its diagonal.
};

// The rows of a matrix on a device. A list of rows is not empty, and may name a row more than once.
// Lists are fastest when they consist of few ascending runs.
class DataMatrix {
 public:
  virtual ~DataMatrix() = default;

  // Writes the dot product of each listed row with `weights`, which has one for each column.
  virtual absl::Status Multiply(std::span<const int32_t> rows, std::span<const double> weights,
                                std::span<double> products) = 0;

  // Writes the sum of the listed rows, each multiplied by its coefficient.
  virtual absl::Status MultiplyTransposed(std::span<const int32_t> rows,
                                          std::span<const double> coefficients,
                                          std::span<double> sum) = 0;

  // Sets result(i, j) to scales[j] times the kernel value of the rows i and first_right + j. The
  // kernel is not precomputed.
  virtual absl::Status KernelValues(const KernelFunction& kernel, int64_t first_right,
                                    std::span<const double> scales, const MatrixBlock& result) = 0;
};

// Operations take effect in the order of their calls, but a device may return before it has
// finished. Only the host's implementation is thread-safe.
class Algebra {
 public:
  virtual ~Algebra() = default;

  virtual absl::StatusOr<std::unique_ptr<NumberArray>> Allocate(int64_t count) = 0;
  // These two transfer the first numbers of an array.
  virtual absl::Status Write(std::span<const double> from, NumberArray& to) = 0;
  virtual absl::Status Read(NumberArray& from, std::span<double> to) = 0;
  // The blocks have the same shape, and do not overlap.
  virtual absl::Status Copy(const MatrixBlock& from, const MatrixBlock& to) = 0;
  // `stop` is treated as in kernels/svm/ops.h. A device has finished the product on return, unless
  // the left block is a single row.
  virtual absl::Status Multiply(const MatrixProduct& product, const Progress& stop) = 0;

  // Returns the most device memory that Load takes, with lists of up to `longest_list` rows.
  virtual int64_t Footprint(const MatrixView& matrix, int64_t longest_list) const = 0;
  // What `matrix` views must outlive the result. It has at least one row and one column.
  virtual absl::StatusOr<std::unique_ptr<DataMatrix>> Load(const MatrixView& matrix) = 0;
};

}  // namespace ballast::kernels
