#include "core/svm/dual.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_format.h"

namespace ballast::svm {
namespace {

// A remainder below this share of a sum is only its rounding.
constexpr double kRounding = 1e-12;

bool HasTwoSides(Type type) { return type == Type::kNuSvc || type == Type::kNuSvr; }

// Gives coefficients of that sign the `sum`, by putting members at their bounds. They are spread
// evenly, since rows are often sorted.
void Spread(const Members& members, double sum, double sign, std::span<double> start) {
  const double share = std::min(sum / members.total, 1.0);
  double owed = 0;
  for (int32_t i = 0; i < members.size(); ++i) {
    owed += share * members.bounds[i];
    if (owed < members.bounds[i] * (1 - kRounding)) continue;
    owed -= members.bounds[i];
    start[i] = sign * members.bounds[i];
  }
  for (int32_t i = 0; i < members.size() && owed > kRounding * sum; ++i) {
    if (start[i] != 0) continue;
    start[i] = sign * std::min(owed, members.bounds[i]);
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

ProblemOutline Dual::Outline() const {
  const Type type = options_.type;
  ProblemOutline outline = {.kernel = options_.kernel,
                            .variables = first_.size() + negatives().size(),
                            .split = HasTwoSides(type) ? first_.size() : 0,
                            .magnitudes = {.length = std::sqrt(first_.squares + second_.squares)},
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
  for (int32_t i = 0; i < first_.size(); ++i) {
    const int32_t row = first_.rows[i];
    variables[i] = {.lower = 0, .upper = first_.bounds[i], .linear = Linear(row, 1), .row = row};
  }
  for (int32_t i = 0; i < negative.size(); ++i) {
    const int32_t row = negative.rows[i];
    variables[first_.size() + i] = {
        .lower = -negative.bounds[i], .upper = 0, .linear = Linear(row, -1), .row = row};
  }
  const double sum = options_.nu * (first_.total + second_.total);
  if (options_.type == Type::kOneClass) Spread(first_, sum, 1, start);
  if (!HasTwoSides(options_.type)) return;
  const double each = std::min({sum / 2, first_.total, negative.total});
  Spread(first_, each, 1, start);
  Spread(negative, each, -1, start.subspan(first_.size()));
}

absl::StatusOr<Decision> Dual::Read(const Solution& solution) const {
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
  if (type != Type::kNuSvc) return decision;

  // As LIBSVM does, scales the margin to 1, which makes it the C-SVC of C = 1 / margin.
  outcome.equivalent = 1 / margin;
  outcome.objective /= margin * margin;
  decision.rho /= margin;
  if (!(margin > 0) || !std::isfinite(outcome.objective + decision.rho + sum / margin)) {
    return absl::FailedPreconditionError(absl::StrFormat(
        "at nu = %g no margin is left between two classes that overlap: raise nu", options_.nu));
  }
  for (double& coefficient : decision.coefficients) coefficient /= margin;
  return decision;
}

}  // namespace ballast::svm
