#pragma once

#include <cmath>

namespace ballast::kernels {

enum class KernelKind {
  kLinear,       // u . v
  kPolynomial,   // (gamma u . v + coef0) ^ degree
  kRbf,          // exp(-gamma |u - v|^2)
  kSigmoid,      // tanh(gamma u . v + coef0)
  kPrecomputed,  // v[u[0]], for a term u and a target v: see core/svm/machine.h.
};

// How alike two rows are to a support vector machine. A kind ignores the numbers it does not name.
struct KernelFunction {
  KernelKind kind = KernelKind::kRbf;
  double gamma = 1;  // Finite and not negative.
  double coef0 = 0;  // Finite.
  int degree = 3;    // Not negative.
};

// Returns a kernel value. `product` is a squared distance for the RBF kernel, the value itself if
// it is precomputed, and otherwise a dot product.
template <typename Real>
constexpr Real ApplyKernel(const KernelFunction& kernel, Real product) {
  if (kernel.kind == KernelKind::kLinear || kernel.kind == KernelKind::kPrecomputed) return product;
  const Real gamma = kernel.gamma;
  if (kernel.kind == KernelKind::kRbf) return std::exp(-gamma * product);
  Real base = std::fma(gamma, product, static_cast<Real>(kernel.coef0));
  if (kernel.kind == KernelKind::kSigmoid) return std::tanh(base);
  Real power = 1;
  for (int degree = kernel.degree; degree > 0; degree /= 2, base *= base) {
    if (degree % 2 == 1) power *= base;
  }
  return power;
}

}  // namespace ballast::kernels
