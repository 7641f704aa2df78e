// What training learns from folds of its table: how good the model is, and its probabilities.

#pragma once

#include <vector>

#include "absl/status/statusor.h"

#include "core/model/examples.h"
#include "core/model/train.h"
#include "core/runtime/runtime.h"
#include "core/svm/machine.h"
#include "kernels/matrix.h"

namespace ballast::model {

struct OutOfFold {
  std::vector<double> predictions;  // With `folds`: as svm::Fit::validation, for the real rows.
  svm::Machine probabilities;       // With `probability`: only its prob_a and prob_b are set.
  FoldGroups groups;
  bool converged = true;  // False if the limits kept a fold's machine as it stood.
  double seconds = 0;     // That the solver took.
};

// Cross-validates the options of `table`, which is as FitTable leaves it, with its `features`. Each
// fold is encoded and oversampled from its own training rows, and only real rows are held out.
absl::StatusOr<OutOfFold> PredictOutOfFold(const Examples& examples,
                                           const kernels::MatrixView& features,
                                           const TrainResult& table, Runtime& runtime);

}  // namespace ballast::model
