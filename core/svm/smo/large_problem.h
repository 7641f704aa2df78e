// Solving a problem so large that updating its gradients would be nearly all of the work. It starts
// from what a sample's solution suggests, and its rounds run on the variables that are still in
// doubt. The gap is then checked over all variables, with gradients that owe nothing to the rounds.

#pragma once

#include <cstdint>

#include "absl/status/statusor.h"

#include "base/progress.h"
#include "core/svm/smo/convergence.h"
#include "core/svm/smo/rounds.h"
#include "kernels/device.h"
#include "kernels/svm/ops.h"

namespace ballast::svm {

// The numbers of variables from which each saving is worth its cost.
struct LargeSizes {
  static LargeSizes For(const kernels::DeviceInfo& device);

  int64_t large;   // SolveLarge, alone, is faster than rounds among others in a batch.
  int64_t shrunk;  // A part of the problem is faster without the variables that are not in doubt.
};

// As RoundRunner::Run, for a batch of one problem.
absl::Status SolveLarge(RoundRunner& runner, const LargeSizes& sizes,
                        kernels::DualProblems& problem, Convergence& convergence,
                        const Progress& progress);

// Returns the largest difference between a problem's gradients and those that the runner computes
// afresh, among a sample of its variables.
absl::StatusOr<double> SampledGradientError(RoundRunner& runner,
                                            const kernels::DualProblems& problem,
                                            const Progress& progress);

}  // namespace ballast::svm
