// The defaults that follow from the scale of a table's features and label.

#pragma once

#include <cstdint>
#include <span>

#include "base/thread_pool.h"
#include "core/model/train.h"
#include "kernels/matrix.h"

namespace ballast::model {

// The sum of the columns' variances. A standardised column counts as exactly 1.
double TotalVariance(const kernels::MatrixView& features, ThreadPool& pool);

// The standard deviation of a regressor's targets, with outliers moved in so that a few cannot set
// it. It is 1 if there are no targets, or if they are all equal.
double TargetSpread(std::span<const double> targets, ThreadPool& pool);

// What the defaults are taken from.
struct TableScale {
  kernels::MatrixView features;
  std::span<const double> targets;  // For regression.
  // The features as LIBSVM counts them, which it uses for gamma in place of their variance.
  int64_t libsvm_features = 0;
  bool is_libsvm_text = false;
};

// The options with C, epsilon, gamma and the tolerance all set. Those that the user left unset are
// chosen so that the model does not depend on the units of the label, or on how many features the
// categories are spread over. Lenient options get LIBSVM's constants.
TrainOptions WithDefaults(TrainOptions options, const TableScale& table, ThreadPool& pool);

}  // namespace ballast::model
