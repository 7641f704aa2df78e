// The solver behind SolverOptions::max_vectors. It draws the support vectors at random, and fits
// their coefficients to all the rows with Newton's method (the Nystroem approximation). The loss is
// smoothed, and the result is not the exact machine.

#pragma once

#include "core/svm/solver.h"

namespace ballast::svm {

// It suits the jobs that have more rows than their machines may have vectors.
extern const SolverKind kLowRankSolver;

}  // namespace ballast::svm
