// Solving symmetric positive definite systems, with the matrix kept on a device.

#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "absl/status/statusor.h"

#include "base/progress.h"
#include "kernels/svm/algebra/algebra.h"

namespace ballast::svm {

// A matrix and then its Cholesky factor. It is not thread-safe, and must not outlive its algebra.
class Cholesky {
 public:
  static absl::StatusOr<Cholesky> Create(kernels::Algebra& algebra, int64_t size);
  // Returns the memory that Create takes.
  static int64_t Bytes(int64_t size);

  // The caller writes the lower triangle of a positive semi-definite matrix here.
  kernels::MatrixBlock matrix() const { return {matrix_.get(), 0, size_, size_, size_}; }

  // Replaces the matrix with the factor of it plus `diagonal`, which is positive. If rounding has
  // swamped a pivot, that unknown is left near 0, so the factor always serves as a preconditioner.
  absl::Status Factor(std::span<const double> diagonal, const Progress& stop);

  // Overwrites the right-hand side with the solution.
  absl::Status Solve(std::span<double> vector);

 private:
  Cholesky(kernels::Algebra& algebra, int64_t size);

  // Returns the inverse of the factor's diagonal block that begins at `first`, or its transpose.
  kernels::MatrixBlock Inverse(int64_t first, bool transposed) const;
  absl::Status InvertBlock(int64_t first, std::span<const double> diagonal);

  kernels::Algebra* algebra_;
  int64_t size_;
  int64_t block_;
  // Below its diagonal blocks it holds the factor, and above them the factor's transpose.
  std::unique_ptr<kernels::NumberArray> matrix_;
  std::unique_ptr<kernels::NumberArray> inverses_;
  std::unique_ptr<kernels::NumberArray> scratch_;
};

}  // namespace ballast::svm
