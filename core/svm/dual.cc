#include "core/svm/dual.h"

#include <algorithm>
#include <cmath>

#include "core/svm/loops.h"

namespace ballast::svm {
namespace {

// A remainder below this share of a sum is only its rounding.
constexpr double kDualRounding = 1e-12;

constexpr int kLeastUnitExponent = -500;

bool HasTwoSides(Type type) { return type == Type::kNuSvc || type == Type::kNuSvr; }

// Puts members at their bounds until those add up to `sum`, and writes them times `factor`. They
// are spread evenly, since rows are often sorted.
void Spread(const ClassRows& members, double sum, double factor, std::span<double> start) {
  const double share = std::min(sum / members.total, 1.0);
  double owed = 0;
  for (int32_t i = 0; i < members.size(); ++i) {
    owed += share * members.bounds[i];
    if (owed < members.bounds[i] * (1 - kDualRounding)) continue;
    owed -= members.bounds[i];
    start[i] = factor * members.bounds[i];
  }
  for (int32_t i = 0; i < members.size() && owed > kDualRounding * sum; ++i) {
    if (start[i] != 0) continue;
    start[i] = factor * std::min(owed, members.bounds[i]);
    owed -= members.bounds[i];
  }
}

}  // namespace

double UnitBound(const SolverOptions& options, int label) {
  if (options.type == Type::kNuSvc || options.type == Type::kOneClass) return 1;
  const bool weighted = options.type == Type::kCSvc && !options.class_weights.empty();
  return options.c * (weighted ? options.class_weights[label] : 1);
}

double Dual::Linear(int32_t row, double sign) const {
  if (options_.type == Type::kCSvc) return -sign;
  if (!IsRegressor(options_.type)) return 0;
  return (options_.type == Type::kEpsilonSvr ? sign * options_.epsilon : 0) - targets_[row];
}

double Dual::MostOfEachSign() const {
  const double share = options_.nu * (first_.total + second_.total);
  if (options_.type == Type::kOneClass) return share;
  const double most = std::min(first_.total, negatives().total);
  return HasTwoSides(options_.type) ? std::min(share / 2, most) : most;
}

// Without a linear term, gradients shrink with the weights and with nu, and tiny ones would meet
// the tolerance at once. A power of 2 changes no digit.
double Dual::Unit() const {
  if (options_.type != Type::kNuSvc && options_.type != Type::kOneClass) return 1;
  const double mean = (first_.total + second_.total) / (first_.size() + second_.size());
  const double size = options_.type == Type::kOneClass ? std::min(mean, MostOfEachSign()) : mean;
  return std::ldexp(1.0, std::clamp(std::ilogb(size), kLeastUnitExponent, 0));
}

ProblemOutline Dual::Outline() const {
  const Type type = options_.type;
  const double most = MostOfEachSign();
  const auto squares = [&](const ClassRows& members) {
    return std::min(members.squares, std::min(members.largest, most) * most);
  };
  // A regressor's row has the sum of its two coefficients, which is within one bound.
  const double length = std::sqrt(IsRegressor(type) ? std::min(first_.squares, 2 * squares(first_))
                                                    : squares(first_) + squares(second_));
  ProblemOutline outline = {
      .kernel = options_.kernel,
      .variables = first_.size() + negatives().size(),
      .split = HasTwoSides(type) ? first_.size() : 0,
      .magnitudes = {.length = length / Unit()},
      .from_zero = type == Type::kCSvc || type == Type::kEpsilonSvr,
      .level_is_boundary = type == Type::kOneClass,
      .classes = {{{first_.size(), first_.most_vectors}, {second_.size(), second_.most_vectors}}}};
  if (!IsRegressor(type)) return outline;
  for (const int32_t row : first_.rows) {
    outline.magnitudes.linear =
        std::max({outline.magnitudes.linear, Linear(row, 1), -Linear(row, -1)});
  }
  return outline;
}

void Dual::Write(std::span<kernels::DualVariable> variables, std::span<double> start,
                 ThreadPool& pool) const {
  const ClassRows& negative = negatives();
  const double factor = 1 / Unit();
  const double most = MostOfEachSign();
  // A bound far beyond the sum has no effect, but would cost digits or overflow.
  const double cap = options_.type == Type::kOneClass ? 2 * most : first_.largest;
  ForEachIndex(pool, first_.size(), [&](int64_t i) {
    const int32_t row = first_.rows[i];
    const double upper = factor * std::min(first_.bounds[i], cap);
    variables[i] = {.lower = 0, .upper = upper, .linear = Linear(row, 1), .row = row};
  });
  ForEachIndex(pool, negative.size(), [&](int64_t i) {
    const int32_t row = negative.rows[i];
    variables[first_.size() + i] = {
        .lower = -factor * negative.bounds[i], .upper = 0, .linear = Linear(row, -1), .row = row};
  });
  if (options_.type == Type::kOneClass) Spread(first_, most, factor, start);
  if (!HasTwoSides(options_.type)) return;
  Spread(first_, most, factor, start);
  Spread(negative, most, -factor, start.subspan(first_.size()));
}

Decision Dual::Read(const Solution& solution, ThreadPool& pool) const {
  const Type type = options_.type;
  const int64_t count = first_.size() + second_.size();
  const auto [first_level, second_level] = solution.levels;
  Decision decision = {
      .coefficients = Buffer<double>(count),
      .rho = HasTwoSides(type) ? (first_level + second_level) / 2 : first_level,
      .outcome = {
          .objective = solution.objective, .gap = solution.gap, .iterations = solution.steps}};
  Outcome& outcome = decision.outcome;
  const double margin = (first_level - second_level) / 2;
  if (type == Type::kNuSvr) outcome.equivalent = -margin;
  double scale = Unit();
  if (type == Type::kNuSvc) {
    // As LIBSVM does, scales the margin to 1, which makes it a C-SVC.
    const bool vanishes = margin <= kDualRounding * options_.tolerance;
    decision.faint_margin = vanishes || margin <= solution.gap;
    scale = 1 / (vanishes ? options_.tolerance : margin);
    outcome.equivalent = scale / Unit();
  }
  outcome.objective *= scale * scale;
  decision.rho *= scale;

  struct Totals {
    double sum = 0;
    int64_t vectors = 0;
    int64_t bounded = 0;
  };
  const auto read = [&](int64_t begin, int64_t end) {
    Totals totals;
    for (int64_t i = begin; i < end; ++i) {
      double coefficient = solution.coefficients[i];
      if (IsRegressor(type)) coefficient += solution.coefficients[count + i];
      const kernels::DualVariable& variable = solution.variables[i];
      totals.sum += std::abs(coefficient);
      totals.vectors += coefficient != 0;
      totals.bounded += std::abs(coefficient) >= variable.upper - variable.lower;
      decision.coefficients[i] = coefficient * scale;
    }
    return totals;
  };
  double sum = 0;
  for (const Totals& part : ForEachRange(pool, count, read)) {
    sum += part.sum;
    outcome.support_vectors += part.vectors;
    outcome.bounded_vectors += part.bounded;
  }
  if (type == Type::kCSvc || type == Type::kEpsilonSvr) {
    outcome.equivalent = sum / (first_.total + second_.total);
  }
  return decision;
}

}  // namespace ballast::svm
