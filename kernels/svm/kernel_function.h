#pragma once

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

}  // namespace ballast::kernels
