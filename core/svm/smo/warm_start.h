// Starting a problem from the solution of another, which has a smaller C.

#pragma once

#include <span>

#include "base/buffer.h"
#include "kernels/svm/ops.h"

namespace ballast::svm {

class WarmStart {
 public:
  // From a solution, with one value for each variable in each span.
  WarmStart(std::span<const kernels::DualVariable> variables, std::span<const double> coefficients,
            std::span<const double> gradients);

  // `variables` are the same, but for one factor in all their bounds. The start is the solution
  // times one number, so it keeps a sum of 0, and its gradients need no kernel value.
  void Write(std::span<const kernels::DualVariable> variables, std::span<double> coefficients,
             std::span<double> gradients) const;

 private:
  double first_bound_;
  bool follows_bounds_;
  Buffer<double> shares_;  // Each coefficient over the size of its bound.
  Buffer<double> sums_;    // Each gradient less its linear term.
};

}  // namespace ballast::svm
