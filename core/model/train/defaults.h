// These functions choose the defaults that follow from the scale of a table's features and label.

#pragma once

#include <span>

#include "absl/status/statusor.h"

#include "base/thread_pool.h"
#include "core/model/train/features.h"
#include "core/model/train/options.h"
#include "kernels/matrix.h"

namespace ballast::model {

// Returns the sum of the columns' variances. A standardised column counts as exactly 1.
double TotalVariance(const kernels::MatrixView& features, ThreadPool& pool);

// Returns the standard deviation of a regressor's targets, with outliers clipped so that a few
// cannot dominate it. It is 1 if there are no targets, or if they are all equal.
double TargetSpread(std::span<const double> targets, ThreadPool& pool);

// Returns the solver's options. Where the user left C, epsilon, gamma or the tolerance unset, it is
// chosen so that the model does not depend on the units of the label, or on how many features the
// categories are spread over. A lenient task gets LIBSVM's constants. It returns InvalidArgument if
// the options do not suit the table's classes.
absl::StatusOr<svm::SolverOptions> WithDefaults(MachineOptions options, const TrainingData& data,
                                                const FittedFeatures& fitted, ThreadPool& pool);

}  // namespace ballast::model
