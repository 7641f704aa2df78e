// This fits every candidate to several folds at once, and computes the decision values of their
// held-out rows.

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

// Holds the result of one candidate on one fold.
struct Trial {
  int fold = 0;
  int candidate = 0;
  // These are for the held-out rows, in row-major order. They are empty if no machine was fitted.
  std::vector<double> decisions;
  absl::Status fault;  // This says why there are no decisions, or why they cannot be trusted.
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
  svm::SolverOptions solver;         // Each trial has its own C, gamma and class weights.
  int class_count = 0;
  int label_count = 0;  // See Examples.
  // If true, a nu that a fold cannot reach is lowered for it. Otherwise that trial has no machine.
  bool lowers_nu = false;
  int64_t host_bytes = 0;  // The machines and their decisions may take about this much at most.
};

}  // namespace ballast::model
