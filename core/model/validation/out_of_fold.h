// Training uses folds of its table to measure the model, and to fit its probabilities.

#pragma once

#include <vector>

#include "absl/status/statusor.h"

#include "core/model/train/features.h"
#include "core/model/train/options.h"
#include "core/model/validation/groups.h"
#include "core/runtime/runtime.h"
#include "core/svm/machine.h"

namespace ballast::model {

struct OutOfFold {
  // With `folds`, this is like svm::Fit::validation, for the real rows. Several labels each have
  // their decision value, in row-major order. A row that no fold holds out has NaN.
  std::vector<double> predictions;
  // With `probability`, its prob_a and prob_b are set, and nothing else.
  svm::Machine probabilities;
  FoldGroups groups;
  bool converged = true;  // This is false if a fold's machine was kept without converging.
  double seconds = 0;     // This is the solver's time.
};

// Cross-validates the options, which have their defaults. `fitted` is of the whole table. Each
// fold is encoded and oversampled from its own training rows, and only real rows are held out.
absl::StatusOr<OutOfFold> PredictOutOfFold(const TrainingData& data, const FittedFeatures& fitted,
                                           const BalanceOptions& balance,
                                           const svm::SolverOptions& options, Runtime& runtime);

}  // namespace ballast::model
