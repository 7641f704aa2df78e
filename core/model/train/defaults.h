// These functions choose the defaults that follow from the scale of a table's features and label.

#pragma once

#include <span>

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

// Returns the options with C, epsilon, gamma and the tolerance all set. Those that the user left
// unset are chosen so that the model does not depend on the units of the label, or on how many
// features the categories are spread over. Lenient options get LIBSVM's constants.
TrainOptions WithDefaults(TrainOptions options, const TrainingData& data,
                          const FittedFeatures& fitted, ThreadPool& pool);

}  // namespace ballast::model
