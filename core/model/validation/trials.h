// Fitting every candidate to some folds at once, and deciding their held-out rows.

#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "absl/status/status.h"

#include "base/progress.h"
#include "core/model/validation/candidate.h"
#include "core/model/validation/fold.h"
#include "core/runtime/runtime.h"
#include "core/svm/train.h"
#include "kernels/device.h"

namespace ballast::model {

// One candidate on one fold.
struct Trial {
  int fold = 0;
  int candidate = 0;
  // Row-major, for the held-out rows. Empty if no machine came of it.
  std::vector<double> decisions;
  absl::Status fault;  // Why there are none, or why they are not to be trusted.
  bool converged = true;
};

struct Trials {
  DeviceDemand Demand() const;

  // Solves the machines side by side, those along C each from the last one's solution. Hands each
  // trial to `take`, on the pool's threads. A machine that fails is a trial with a fault, and holds
  // up no other. After ResourceExhausted, which fewer folds may avoid, some may have been taken.
  absl::Status Run(kernels::Context& context, const Progress& progress,
                   const std::function<void(Trial)>& take) const;

  std::span<const Fold> folds;
  std::span<const Candidate> grid;
  std::span<const Remedy> remedies;  // In the order of each fold's remedies.
  svm::TrainOptions solver;          // But for C, gamma and the class weights.
  int class_count = 0;
  // Whether a nu that a fold cannot reach is lowered for it. Otherwise that trial has no machine.
  bool lowers_nu = false;
  int64_t host_bytes = 0;  // About the most that the machines and their decisions may take.
};

}  // namespace ballast::model
