#include "core/svm/dual.h"

#include <algorithm>
#include <cmath>

namespace ballast::svm {
namespace {

// A remainder below this share of a sum is only its rounding.
constexpr double kRounding = 1e-12;

constexpr int kLeastUnitExponent = -500;

bool HasTwoSides(Type type) { return type == Type::kNuSvc || type == Type::kNuSvr; }

// Puts members at their bounds until those add up to `sum`, and writes them times `factor`. They
// are spread evenly, since rows are often sorted.
void Spread(const Members& members, double sum, double factor, std::span<double> start) {
  const double share = std::min(sum / members.total, 1.0);
  double owed = 0;
  for (int32_t i = 0; i < members.size(); ++i) {
    owed += share * members.bounds[i];
    if (owed < members.bounds[i] * (1 - kRounding)) continue;
    owed -= members.bounds[i];
    start[i] = factor * members.bounds[i];
  }
  for (int32_t i = 0; i < members.size() && owed > kRounding * sum; ++i) {
    if (start[i] != 0) continue;
    start[i] = factor * std::min(owed, members.bounds[i]);
    owed -= members.bounds[i];
  }
}

}  // namespace

double UnitBound(const TrainOptions& options, int label) {
  if (options.type == Type::kNuSvc || options.type == Type::kOneClass) return 1;
  const bool weighted = options.type == Type::kCSvc && !options.class_weights.empty();
  return options.c * (weighted ? options.class_weights[label] : 1);
}

double Dual::Linear(int32_t row, double sign) const {
  if (options_.type == Type::kCSvc) return -sign;
  if (!IsRegressor(options_.type)) return 0;
  return (options_.type == Type::kEpsilonSvr ? sign * options_.epsilon : 0) - targets_[row];
}

// Without a linear term, gradients shrink with the weights, and tiny ones would meet the tolerance
// at once. A power of 2 changes no digit.
double Dual::Unit() const {
  if (options_.type != Type::kNuSvc && options_.type != Type::kOneClass) return 1;
  const double mean = (first_.total + second_.total) / (first_.size() + second_.size());
  return std::ldexp(1.0, std::clamp(std::ilogb(mean), kLeastUnitExponent, 0));
}

ProblemOutline Dual::Outline() const {
  const Type type = options_.type;
  ProblemOutline outline = {
      .kernel = options_.kernel,
      .variables = first_.size() + negatives().size(),
      .split = HasTwoSides(type) ? first_.size() : 0,
      .magnitudes = {.length = std::sqrt(first_.squares + second_.squares) / Unit()},
      .from_zero = type == Type::kCSvc || type == Type::kEpsilonSvr};
  if (!IsRegressor(type)) return outline;
  for (const int32_t row : first_.rows) {
    outline.magnitudes.linear =
        std::max({outline.magnitudes.linear, Linear(row, 1), -Linear(row, -1)});
  }
  return outline;
}

void Dual::Write(std::span<kernels::DualVariable> variables, std::span<double> start) const {
  const Members& negative = negatives();
  const double factor = 1 / Unit();
  for (int32_t i = 0; i < first_.size(); ++i) {
    const int32_t row = first_.rows[i];
    variables[i] = {
        .lower = 0, .upper = factor * first_.bounds[i], .linear = Linear(row, 1), .row = row};
  }
  for (int32_t i = 0; i < negative.size(); ++i) {
    const int32_t row = negative.rows[i];
    variables[first_.size() + i] = {
        .lower = -factor * negative.bounds[i], .upper = 0, .linear = Linear(row, -1), .row = row};
  }
  const double sum = options_.nu * (first_.total + second_.total);
  if (options_.type == Type::kOneClass) Spread(first_, sum, factor, start);
  if (!HasTwoSides(options_.type)) return;
  const double each = std::min({sum / 2, first_.total, negative.total});
  Spread(first_, each, factor, start);
  Spread(negative, each, -factor, start.subspan(first_.size()));
}

Decision Dual::Read(const Solution& solution) const {
  const Type type = options_.type;
  const auto own = solution.coefficients.first(first_.size() + second_.size());
  const auto [first_level, second_level] = solution.levels;
  Decision decision = {
      .coefficients = {own.begin(), own.end()},
      .rho = HasTwoSides(type) ? (first_level + second_level) / 2 : first_level,
      .outcome = {
          .objective = solution.objective, .gap = solution.gap, .iterations = solution.steps}};
  Outcome& outcome = decision.outcome;
  double sum = 0;
  for (size_t i = 0; i < own.size(); ++i) {
    double& coefficient = decision.coefficients[i];
    if (IsRegressor(type)) coefficient += solution.coefficients[own.size() + i];
    sum += std::abs(coefficient);
    outcome.support_vectors += coefficient != 0;
    outcome.bounded_vectors +=
        std::abs(coefficient) >= solution.variables[i].upper - solution.variables[i].lower;
  }
  if (type == Type::kCSvc || type == Type::kEpsilonSvr) {
    outcome.equivalent = sum / (first_.total + second_.total);
  }
  const double margin = (first_level - second_level) / 2;
  if (type == Type::kNuSvr) outcome.equivalent = -margin;
  double scale = Unit();
  if (type == Type::kNuSvc) {
    // As LIBSVM does, scales the margin to 1, which makes it a C-SVC.
    const bool vanishes = margin <= kRounding * options_.tolerance;
    decision.faint_margin = vanishes || margin <= solution.gap;
    scale = 1 / (vanishes ? options_.tolerance : margin);
    outcome.equivalent = scale / Unit();
  }
  outcome.objective *= scale * scale;
  decision.rho *= scale;
  for (double& coefficient : decision.coefficients) coefficient *= scale;
  return decision;
}

}  // namespace ballast::svm
