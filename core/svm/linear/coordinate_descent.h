// Dual coordinate descent, which solves most problems with wide rows sooner than Newton's method.
//
// It follows Hsieh et al. (2008), and keeps each side's sum with an augmented Lagrangian, whose
// multiplier is the side's level.

#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "absl/status/statusor.h"

#include "base/progress.h"
#include "kernels/matrix.h"
#include "kernels/svm/ops.h"

namespace ballast::svm {

// The descent ends at the first of these.
struct DescentGoal {
  double tolerance;     // The gap seems to be below this.
  int64_t most_passes;  // The work equals this many passes over all the rows.
  std::function<bool(int64_t sweeps)> is_enough;
};

// Improves the coefficients of a batch of one problem, on the calling thread. `weights` must be X'
// b at the start, and is overwritten. The coefficients end within their bounds and with their sums.
// Returns the number of sweeps. `stop` is only asked, with the fraction 0.
absl::StatusOr<int64_t> DescendCoordinates(const kernels::MatrixView& rows, const DescentGoal& goal,
                                           kernels::DualProblems& problem,
                                           std::span<double> weights, const Progress& stop);

}  // namespace ballast::svm
