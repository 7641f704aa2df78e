// What training refuses before it starts.

#pragma once

#include <span>

#include "absl/status/status.h"

#include "core/svm/train.h"

namespace ballast::svm {

// InvalidArgument unless the examples and the options are as train.h asks.
absl::Status CheckTraining(const TrainingRows& examples, const SolverOptions& options);

// InvalidArgument if a nu-SVC's classes, with these sums of weights, cannot reach its nu. Those
// with no weight are ignored.
absl::Status CheckNu(double nu, std::span<const double> totals);

}  // namespace ballast::svm
