// The solver for the linear kernel. It solves the same dual problems as the general solver, to the
// same gap, but works with weight vectors, so its time and memory follow the rows' stored values.

#pragma once

#include "core/svm/solver.h"

namespace ballast::svm {

// It suits every type but one-class.
extern const SolverKind kLinearSolver;

}  // namespace ballast::svm
