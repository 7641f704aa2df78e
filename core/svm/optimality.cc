#include "core/svm/optimality.h"

#include <cmath>
#include <cstdint>
#include <vector>

#include "base/arithmetic.h"

namespace ballast::svm {
namespace {

// The rounding of a sum of coefficients, relative to that of their sizes. It covers pairs of
// floats.
constexpr double kGradientRounding = 0x1p-40;
// A residue is also small beside its own bound, which may be far below the others.
constexpr double kMostShareOfBound = 0x1p-10;
constexpr int64_t kVariablesPerTask = 8 * kKiB;

int SideOf(const kernels::DualProblem& problem, int32_t v) {
  return problem.split != 0 && v >= problem.split;
}

// Of some variables of one side.
struct Totals {
  void Add(const kernels::DualVariable& variable, double coefficient, double gradient) {
    const uint8_t freedom = kernels::FreedomOf(coefficient, variable.lower, variable.upper);
    extremes.Add(freedom, gradient);
    objective += coefficient * (gradient + variable.linear) / 2;
    squares += coefficient * coefficient;
    if (freedom != kernels::kFree) return;
    free_sum += gradient;
    ++free_count;
  }

  void Add(const Totals& other) {
    extremes.Add(kernels::kCanRise, other.extremes.lowest);
    extremes.Add(kernels::kCanFall, other.extremes.highest);
    objective += other.objective;
    squares += other.squares;
    free_sum += other.free_sum;
    free_count += other.free_count;
  }

  kernels::Extremes extremes;
  double objective = 0;
  double squares = 0;
  double free_sum = 0;  // Of their gradients.
  int64_t free_count = 0;
};

Totals AddUp(const kernels::DualProblems& batch, int64_t first, int64_t count, ThreadPool& pool) {
  std::vector<Totals> parts(CeilDiv(count, kVariablesPerTask));
  pool.ForRanges(count, kVariablesPerTask, [&](int64_t begin, int64_t end) {
    Totals part;
    for (int64_t v = first + begin; v < first + end; ++v) {
      part.Add(batch.variables[v], batch.coefficients[v], batch.gradients[v]);
    }
    parts[begin / kVariablesPerTask] = part;
  });
  Totals totals;
  for (const Totals& part : parts) totals.Add(part);
  return totals;
}

}  // namespace

Optimality MeasureOptimality(const kernels::DualProblems& batch, int problem, ThreadPool& pool) {
  const kernels::DualProblem& own = batch.list[problem];
  const int64_t split = own.split == 0 ? own.size : own.split;
  Optimality result;
  double squares = 0;
  for (int side = 0; side <= (split < own.size); ++side) {
    const Totals totals =
        AddUp(batch, own.start + side * split, side == 0 ? split : own.size - split, pool);
    result.sides[side] = totals.extremes;
    result.levels[side] =
        totals.free_count > 0 ? totals.free_sum / totals.free_count : totals.extremes.middle();
    result.objective += totals.objective;
    result.free_count += totals.free_count;
    squares += totals.squares;
  }
  result.length = std::sqrt(squares);
  return result;
}

double DualityGap(const kernels::DualProblems& batch, int problem, const Optimality& optimality) {
  const kernels::DualProblem& own = batch.list[problem];
  double gap = 0;
  for (int32_t v = 0; v < own.size; ++v) {
    const kernels::DualVariable& variable = batch.variables[own.start + v];
    const double slope = batch.gradients[own.start + v] - optimality.levels[SideOf(own, v)];
    gap +=
        slope * (batch.coefficients[own.start + v] - (slope > 0 ? variable.lower : variable.upper));
  }
  return gap;
}

void SnapToBounds(std::span<const kernels::DualVariable> variables, double most_change,
                  std::span<double> coefficients, ThreadPool& pool) {
  double sizes = 0;
  for (const double coefficient : coefficients) sizes += std::abs(coefficient);
  const double residue = std::min(kGradientRounding * sizes, most_change);
  pool.ForRanges(variables.size(), kVariablesPerTask, [&](int64_t begin, int64_t end) {
    for (int64_t v = begin; v < end; ++v) {
      const kernels::DualVariable& variable = variables[v];
      const double reach = std::min(residue, kMostShareOfBound * (variable.upper - variable.lower));
      if (coefficients[v] - variable.lower <= reach) coefficients[v] = variable.lower;
      if (variable.upper - coefficients[v] <= reach) coefficients[v] = variable.upper;
    }
  });
}

}  // namespace ballast::svm
