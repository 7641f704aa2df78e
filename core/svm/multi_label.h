// A multi-label machine has a two-class machine for each label, which tells the rows that have the
// label from the others. All of them are problems of one batch over the solver's one copy of the
// rows, and the result holds each support vector once, however many labels use it.

#pragma once

#include <span>
#include <vector>

#include "absl/status/statusor.h"

#include "base/progress.h"
#include "core/svm/one_vs_one.h"

namespace ballast::svm {

// Does the work of FitMachines for examples that have several labels. The labels share a spec's
// `max_vectors` equally.
absl::StatusOr<std::vector<Fit>> FitLabelMachines(Solver& solver, const TrainingRows& examples,
                                                  std::span<const MachineSpec> specs,
                                                  bool will_decide, const Progress& progress);

}  // namespace ballast::svm
