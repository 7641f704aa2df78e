// Fitting the numbers that turn decision values into probabilities, by LIBSVM's methods.

#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/thread_pool.h"

namespace ballast::svm {

// The first class of a pair has the probability 1 / (1 + exp(a x decision + b)).
struct Sigmoid {
  double a = 0;
  double b = 0;
};

// Platt's fit, to the held-out decision values of the first class and then, from `first_count` on,
// of the second. The result does not depend on the number of threads.
Sigmoid FitSigmoid(std::span<const double> decisions, int64_t first_count, ThreadPool& pool);

// The scale of the Laplace distribution of a regressor's held-out errors, outliers apart.
double FitErrorScale(std::span<const double> errors);

// The marks of Que and Lin, from the decision values of one class's own rows. Empty unless
// half as many rows as marks lie on each side of 0.
std::vector<double> FitDensityMarks(std::vector<double> decisions);

}  // namespace ballast::svm
