// Platt scaling fits a sigmoid that turns the decision values of two classes into probabilities.

#pragma once

#include <cstdint>
#include <span>

#include "base/thread_pool.h"

namespace ballast::svm {

// The first class of a pair has the probability 1 / (1 + exp(a x decision + b)).
struct Sigmoid {
  double a = 0;
  double b = 0;
};

// Fits the sigmoid to the held-out decision values of the first class and then, from `first_count`
// on, of the second. The first class's probability always rises with the decision value: where the
// rows do not show that, it rises gently around that class's share. The result does not depend on
// the number of threads.
Sigmoid FitSigmoid(std::span<const double> decisions, int64_t first_count, ThreadPool& pool);

}  // namespace ballast::svm
