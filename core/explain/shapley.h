// Shapley values of the raw columns. In the game that they divide, a set of columns is worth the
// mean score of the rows that have those columns from the explained row, and all the others from
// one row of the table. docs/reference/explain.md describes both methods.

#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "absl/status/statusor.h"

#include "base/progress.h"
#include "core/explain/mixed_rows.h"
#include "core/explain/raw_columns.h"
#include "core/explain/scorer.h"
#include "core/explain/survey.h"
#include "core/model/model.h"
#include "core/runtime/runtime.h"
#include "kernels/matrix.h"

namespace ballast::explain {

// It is not thread-safe, and what it is made from must outlive it.
class ShapleyMethod {
 public:
  virtual ~ShapleyMethod() = default;

  // Writes the row-major contributions of float64 rows, whose numbers in the table are `numbers`.
  // A row's values do not depend on the other rows. They add up to its score less the mean score,
  // but for the rounding of scores and the error of the mean of a sample.
  virtual absl::Status Explain(const kernels::MatrixView& rows, std::span<const int64_t> numbers,
                               std::span<double> contributions, const Progress& progress) = 0;

  // Returns the number of orders of the columns for each row, or 0 if the values are exact.
  virtual int32_t permutations() const { return 0; }
  // Returns, for each column, the sum over the rows so far of the estimated variance of sampling.
  // It is empty if the values are exact.
  virtual std::vector<double> variances() const { return {}; }
};

// Returns the exact method, for a model with the linear kernel.
absl::StatusOr<std::unique_ptr<ShapleyMethod>> MakeLinearShapley(const model::Model& model,
                                                                 const Scorer& scorer,
                                                                 const Survey& survey,
                                                                 const RawColumns& columns,
                                                                 Runtime& runtime);

// Returns how many permutations to take for each of that many rows, if the user does not say. Small
// work gets more.
int32_t DefaultPermutations(const model::Model& model, const Survey& survey,
                            const RawColumns& columns, int64_t rows);

// Returns about how many rows' worth of work MakeSampledShapley does before it returns.
double PreparationRows(int32_t permutations, const Survey& survey);

// Returns the method for any model. It rounds `permutations` up.
absl::StatusOr<std::unique_ptr<ShapleyMethod>> MakeSampledShapley(
    const Survey& survey, const RawColumns& columns, MixedRowScorer& mixer, int32_t permutations,
    uint64_t seed, const Progress& progress);

}  // namespace ballast::explain
