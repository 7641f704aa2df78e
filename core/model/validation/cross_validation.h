// This takes some candidates through every fold, within the job's memory. Training's own folds, its
// probabilities and tuning all come from here.

#pragma once

#include <functional>
#include <span>

#include "absl/status/statusor.h"

#include "core/model/train/options.h"
#include "core/model/train/training_data.h"
#include "core/model/validation/candidate.h"
#include "core/model/validation/splits.h"
#include "core/model/validation/trials.h"
#include "core/runtime/runtime.h"

namespace ballast::model {

struct CrossValidation {
  // Gets a trial, with the index of its split and that split's fold. It is called on several
  // threads at once, and may be called again for the same trial if the device runs out of memory.
  using Take = std::function<void(int split, const Fold& fold, Trial trial)>;

  // Prepares as many folds as fit, solves them under one lease, and goes on to the next. Returns
  // the seconds that the solver took.
  absl::StatusOr<double> Run(Runtime& runtime, const Take& take) const;

  const TrainingData& data;
  const BalanceOptions& balance;  // The candidates share these two.
  const svm::SolverOptions& solver;
  const Splits& splits;
  std::span<const Candidate> grid;
  svm::Limits limits;             // The time limit is for all the trials together.
  bool lowers_nu = false;         // See Trials.
  double operations_per_fit = 0;  // See DeviceDemand.
};

// Returns what is left of the limits after the solver has taken so many seconds.
svm::Limits LimitsAfter(svm::Limits limits, double seconds);

}  // namespace ballast::model
