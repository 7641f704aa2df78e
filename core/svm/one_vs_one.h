// Fitting several machines at once, to parts of the same examples.

#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"

#include "base/progress.h"
#include "core/svm/solver.h"
#include "core/svm/train.h"

namespace ballast::svm {

// One machine, in memory that someone else owns.
struct MachineSpec {
  // Its type, which all specs share, its kernel, and its c, nu, epsilon and class weights.
  const SolverOptions* options = nullptr;
  std::span<const int32_t> rows;  // Ascending, and of positive weight.
  // An earlier spec that differs only in its c. C-SVC and epsilon-SVR start from its solution.
  std::optional<int64_t> warm_from;
  // If set, the classes are the rows that have this label of the examples, and then the others.
  std::optional<int> label;
};

// A Fit for each spec, without probabilities or validation. The solver has the examples' rows.
// Where a spec has no row of a class, the other of each pair wins it with a decision value of size
// 1. If the examples have several labels, a spec that names none gets a multi-label machine. With
// `will_decide`, the budget must also hold what Solver::Decide needs for those machines.
absl::StatusOr<std::vector<Fit>> FitMachines(Solver& solver, const TrainingRows& examples,
                                             std::span<const MachineSpec> specs, bool will_decide,
                                             const Progress& progress);

}  // namespace ballast::svm
