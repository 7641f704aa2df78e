// How near a point of a dual problem is to the solution.

#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "base/thread_pool.h"
#include "kernels/svm/ops.h"
#include "kernels/svm/round.h"

namespace ballast::svm {

// A problem of one side has no variable on the second.
struct Optimality {
  double gap() const { return std::max({0.0, sides[0].gap(), sides[1].gap()}); }

  std::array<kernels::Extremes, 2> sides;
  // For each side, the mean gradient of the coefficients between their bounds, or else the middle
  // of its range.
  std::array<double, 2> levels = {};
  double objective = 0;
  double length = 0;  // The Euclidean length of the coefficients.
  int64_t free_count = 0;
};

// Of one problem, in a batch that has its coefficients and gradients.
Optimality MeasureOptimality(const kernels::DualProblems& batch, int problem, ThreadPool& pool);

// The objective can fall by at most this much, if the kernel is positive semi-definite.
double DualityGap(const kernels::DualProblems& batch, int problem, const Optimality& optimality);

// Puts on its bound each coefficient that only rounding keeps from it, and that is within
// `most_change` of it. Bounds that should add up to the same on both signs, as balanced weights do,
// leave such a residue. Its coefficient would count as free, and so set the level alone.
void SnapToBounds(std::span<const kernels::DualVariable> variables, double most_change,
                  std::span<double> coefficients, ThreadPool& pool);

}  // namespace ballast::svm
