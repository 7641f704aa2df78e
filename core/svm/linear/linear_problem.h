// Solving one dual problem of the linear kernel.

#pragma once

#include <cstdint>
#include <functional>

#include "absl/status/statusor.h"

#include "base/progress.h"
#include "core/svm/limits.h"
#include "core/svm/linear/linear_features.h"
#include "core/svm/train.h"
#include "kernels/svm/ops.h"

namespace ballast::svm {

struct LinearWork {
  RowProducts& products;
  const SolverOptions& options;  // Gives the tolerance and the limits.
  SolverClock::time_point start;
  double squared_radius;  // No row has a larger squared length.
  // Is told the gap, and the fraction that is done, after each proximal step.
  std::function<void(double gap, double done)> on_round;
  const Progress& stop;  // Is only asked, with the fraction 0.
};

struct LinearEffort {
  int64_t steps = 0;  // Newton steps, and sweeps of coordinate descent.
  int64_t rounds = 0;
  bool is_for_general_solver =
      false;  // This says whether it was left unsolved, for that solver to take.
};

// Returns whether SolveLinear may leave such a problem to the general solver. That solver needs
// few steps for wide rows of very different lengths at a large C, which are the hardest case here.
bool MayNeedGeneralSolver(int64_t variables, int64_t columns);

// Takes a batch of one problem from its coefficients to its solution, and leaves it with gradients
// that were computed from the final coefficients. Those have a gap below the tolerance, unless the
// limits say to keep a problem that is not solved, or it is left to the general solver. The errors
// are those of Train.
absl::StatusOr<LinearEffort> SolveLinear(const LinearWork& work, kernels::DualProblems& problem);

}  // namespace ballast::svm
