// What training learns from folds of its table: how good the model is, and its probabilities.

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
  std::vector<double> predictions;  // With `folds`: as svm::Fit::validation, for the real rows.
  svm::Machine probabilities;       // With `probability`: only its prob_a and prob_b are set.
  FoldGroups groups;
  bool converged = true;  // False if the limits kept a fold's machine as it stood.
  double seconds = 0;     // That the solver took.
};

// Cross-validates the options, which have their defaults. `fitted` is of the whole table. Each
// fold is encoded and oversampled from its own training rows, and only real rows are held out.
absl::StatusOr<OutOfFold> PredictOutOfFold(const TrainingData& data, const FittedFeatures& fitted,
                                           const TrainOptions& options, Runtime& runtime);

}  // namespace ballast::model
