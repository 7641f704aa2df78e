// The seam between Newton's method and the kinds of model that it fits.

#pragma once

#include <cstdint>
#include <span>

#include "absl/status/statusor.h"

namespace ballast::svm {

// The rows that give Newton's system its curvature: those of the free variables.
struct Curvatures {
  std::span<const int32_t> rows;
  std::span<const double> values;  // One for each row, and positive.
  int64_t second_side = 0;         // Where the second side begins, or the number of rows.
};

// Gives each row a vector of features, of which a decision value is a linear function. With X for
// the features and w for the weights, the regulariser is 1/2 w' R w. A list of rows is not empty.
class FeatureMap {
 public:
  virtual ~FeatureMap() = default;

  virtual int64_t size() const = 0;  // The number of features.

  // These two are as in kernels::DataMatrix.
  virtual absl::Status Multiply(std::span<const int32_t> rows, std::span<const double> weights,
                                std::span<double> products) = 0;
  virtual absl::Status MultiplyTransposed(std::span<const int32_t> rows,
                                          std::span<const double> coefficients,
                                          std::span<double> sum) = 0;
  // Writes R times `weights`.
  virtual absl::Status Regularize(std::span<const double> weights, std::span<double> product) = 0;

  // Is called before each system is solved, and may keep the preconditioner that it has. The matrix
  // is R + X' diag(curvatures) X, with each side's rows centred on their weighted mean. The list
  // may be empty. `iterations` is the number that the last system took.
  virtual absl::Status Prepare(const Curvatures& curvatures, int64_t iterations) = 0;
  // Multiplies `vector` by a positive definite matrix that is near the inverse of that matrix.
  virtual absl::Status Precondition(std::span<double> vector) = 0;
};

}  // namespace ballast::svm
