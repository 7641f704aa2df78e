// Two solvers agree only as far as their tolerance, so they may label a row differently if one of
// its decision values is that near 0.

#pragma once

#include <algorithm>
#include <cmath>
#include <span>

namespace ballast {

// Returns whether solvers whose decision values differ by `error` may disagree on a row that has
// these.
inline bool IsCloseCall(std::span<const double> decisions, double error) {
  return std::ranges::any_of(decisions, [error](double value) { return std::abs(value) <= error; });
}

}  // namespace ballast
