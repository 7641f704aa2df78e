// The defaults that follow from the scale of a table's features and label.

#pragma once

#include <span>

#include "base/thread_pool.h"
#include "core/model/train/features.h"
#include "core/model/train/options.h"
#include "kernels/matrix.h"

namespace ballast::model {

// The sum of the columns' variances. A standardised column counts as exactly 1.
double TotalVariance(const kernels::MatrixView& features, ThreadPool& pool);

// The standard deviation of a regressor's targets, with outliers moved in so that a few cannot set
// it. It is 1 if there are no targets, or if they are all equal.
double TargetSpread(std::span<const double> targets, ThreadPool& pool);

// The options with C, epsilon, gamma and the tolerance all set. Those that the user left unset are
// chosen so that the model does not depend on the units of the label, or on how many features the
// categories are spread over. Lenient options get LIBSVM's constants.
TrainOptions WithDefaults(TrainOptions options, const TrainingData& data,
                          const FittedFeatures& fitted, ThreadPool& pool);

}  // namespace ballast::model
