// Doubles as a device without float64 holds them: see numbers.cl.

#pragma once

#include <array>
#include <bit>
#include <cmath>

#include "kernels/svm/ops.h"

namespace ballast::kernels::opencl::svm {

// Converts between the host's doubles and the device's wide numbers. A pair of floats travels in a
// double's eight bytes, so that every struct has one layout.
class WideFormat {
 public:
  explicit WideFormat(bool pairs) : pairs_(pairs) {}

  bool pairs() const { return pairs_; }

  double Encode(double number) const {
    if (!pairs_) return number;
    const float high = number;
    const float low = std::isfinite(high) ? number - high : 0;
    // Rounding the low part may leave a tie, which the device would resolve in another way.
    const float sum = high + low;
    return std::bit_cast<double>(Pair{sum, low == 0 ? low : low - (sum - high)});
  }

  double Decode(double wide) const {
    if (!pairs_) return wide;
    const auto [high, low] = std::bit_cast<Pair>(wide);
    return double{high} + low;
  }

  KernelFunction Encode(KernelFunction kernel) const {
    kernel.gamma = Encode(kernel.gamma);
    kernel.coef0 = Encode(kernel.coef0);
    return kernel;
  }
  DualProblem Encode(DualProblem problem) const {
    problem.kernel = Encode(problem.kernel);
    return problem;
  }
  DualVariable Encode(const DualVariable& variable) const {
    return {Encode(variable.lower), Encode(variable.upper), Encode(variable.linear), variable.row};
  }

 private:
  using Pair = std::array<float, 2>;

  bool pairs_;
};

}  // namespace ballast::kernels::opencl::svm
