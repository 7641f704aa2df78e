#include "core/svm/smo/warm_start.h"

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace ballast::svm {
namespace {

double BoundOf(const kernels::DualVariable& variable) { return variable.upper - variable.lower; }

}  // namespace

WarmStart::WarmStart(std::span<const kernels::DualVariable> variables,
                     std::span<const double> coefficients, std::span<const double> gradients)
    : first_bound_(BoundOf(variables.front())), shares_(variables.size()), sums_(variables.size()) {
  int64_t bounded = 0;
  int64_t free = 0;
  for (size_t v = 0; v < variables.size(); ++v) {
    shares_[v] = coefficients[v] / BoundOf(variables[v]);
    sums_[v] = gradients[v] - variables[v].linear;
    if (shares_[v] != 0) ++(std::abs(shares_[v]) == 1 ? bounded : free);
  }
  // A coefficient at its bound tends to stay there as C grows, and any other to keep its value.
  follows_bounds_ = bounded > free;
}

void WarmStart::Write(std::span<const kernels::DualVariable> variables,
                      std::span<double> coefficients, std::span<double> gradients) const {
  const double growth = BoundOf(variables.front()) / first_bound_;
  const double factor = follows_bounds_ ? growth : std::min(growth, 1.0);
  const double of_share = factor / growth;
  for (size_t v = 0; v < variables.size(); ++v) {
    coefficients[v] = of_share * shares_[v] * BoundOf(variables[v]);
    gradients[v] = variables[v].linear + factor * sums_[v];
  }
}

}  // namespace ballast::svm
