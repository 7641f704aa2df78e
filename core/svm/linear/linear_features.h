// The rows themselves as the features of Newton's method.

#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"

#include "base/progress.h"
#include "core/svm/newton/cholesky.h"
#include "core/svm/newton/feature_map.h"
#include "kernels/device.h"
#include "kernels/matrix.h"
#include "kernels/svm/algebra/algebra.h"

namespace ballast::svm {

// Multiplies by the rows of a matrix. The device does each large product, and gets the matrix for
// the first of them. The host does those that would take less time than their transfers. It is
// thread-safe.
class RowProducts {
 public:
  // `context`, and what `matrix` views, must outlive this.
  RowProducts(kernels::Context& context, const kernels::MatrixView& matrix);

  const kernels::MatrixView& matrix() const { return matrix_; }
  double row_length() const { return 1.0 * matrix_.stored_values() / matrix_.rows; }
  ThreadPool& pool() const { return context_.pool(); }
  kernels::Algebra& host() const { return *host_; }
  // Returns whether the device multiplies a list of that many rows.
  bool UsesDevice(int64_t rows) const;

  // These two are as in kernels::DataMatrix.
  absl::Status Multiply(std::span<const int32_t> rows, std::span<const double> weights,
                        std::span<double> products);
  absl::Status MultiplyTransposed(std::span<const int32_t> rows,
                                  std::span<const double> coefficients, std::span<double> sum);

 private:
  template <typename Use>
  absl::Status WithMatrixFor(int64_t rows, const Use& use);

  kernels::Context& context_;
  const kernels::MatrixView matrix_;
  const std::unique_ptr<kernels::Algebra> host_;
  const std::unique_ptr<kernels::DataMatrix> on_host_;
  std::mutex mutex_;
  std::unique_ptr<kernels::DataMatrix> on_device_;  // Guarded by mutex_, as is the device.
};

// The features of one problem. The preconditioner is the diagonal of Newton's matrix, until the
// iterations cost as much as factoring the whole matrix would. A factor is then kept by the same
// rule. For narrow rows that means a new factor in every step.
class LinearFeatures final : public FeatureMap {
 public:
  // Both must outlive this.
  LinearFeatures(RowProducts& products, const Progress& stop) : products_(products), stop_(stop) {}

  // Returns the most host memory that it takes for rows of that width.
  static int64_t Bytes(int64_t columns);
  // Returns about how long one factorisation takes, in visits of a stored value. It is infinite if
  // the rows are too wide.
  static double FactoringCost(int64_t columns);

  int64_t size() const override { return products_.matrix().columns; }
  absl::Status Multiply(std::span<const int32_t> rows, std::span<const double> weights,
                        std::span<double> products) override {
    return products_.Multiply(rows, weights, products);
  }
  absl::Status MultiplyTransposed(std::span<const int32_t> rows,
                                  std::span<const double> coefficients,
                                  std::span<double> sum) override {
    return products_.MultiplyTransposed(rows, coefficients, sum);
  }
  absl::Status Regularize(std::span<const double> weights, std::span<double> product) override;
  absl::Status Prepare(const Curvatures& curvatures, int64_t iterations) override;
  absl::Status Precondition(std::span<double> vector) override;

 private:
  // Calls `add(begin, end, sums)` for parts of the rows, and returns the total of their `size`
  // sums.
  template <typename Add>
  absl::StatusOr<std::vector<double>> SumParts(int64_t rows, int64_t size, const Add& add) const;
  // `total` is the sum of the curvatures.
  absl::Status FindSquares(const Curvatures& curvatures, double total);
  absl::Status PrepareDiagonal(const Curvatures& curvatures);
  absl::Status Factor(const Curvatures& curvatures);
  // These two add some rows to the lower triangle of Newton's matrix.
  absl::Status AddSparseRows(const Curvatures& curvatures, int64_t begin, int64_t end,
                             std::span<double> matrix) const;
  absl::Status AddDenseRows(const Curvatures& curvatures, int64_t begin, int64_t end,
                            std::span<double> matrix) const;

  RowProducts& products_;
  const Progress& stop_;
  double iteration_cost_ = 0;  // That of the last system.
  double spent_ = 0;           // On iterations, since the last factorisation.
  std::vector<double> inverse_diagonal_;
  std::vector<double> mean_squares_;  // Of each column over some free rows, weighted by curvature.
  double median_square_ = 0;
  int64_t squared_rows_ = 0;  // The number of those rows.
  // Its unknowns are the weights and then the two levels, whose elimination centres the rows.
  std::optional<Cholesky> factor_;
};

}  // namespace ballast::svm
