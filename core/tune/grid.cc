#include "core/tune/grid.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "core/model/train/defaults.h"

namespace ballast::tune {
namespace {

using Steps = std::array<double, 4>;
using Axis = std::vector<std::optional<double>>;

constexpr Steps kCSteps = {0.25, 1, 4, 16};
constexpr Steps kGammaSteps = {0.0625, 0.25, 1, 4};
constexpr double kStep = 4;
constexpr double kMostWidening = kStep * kStep;

bool AddsLinear(const Options& options) {
  return IsRaced(options) && options.train.task.kernel == svm::KernelKind::kRbf;
}

bool IsNear(const std::optional<double>& first, const std::optional<double>& second) {
  return !first || !second || std::max(*first / *second, *second / *first) <= kMostWidening;
}

// Or 1 if there is none.
double NearestPowerOfTwo(double value) {
  return std::isnormal(value) ? std::exp2(std::round(std::log2(value))) : 1;
}

template <typename Unit>
Axis MakeAxis(bool is_used, const std::vector<double>& given, const Steps& steps, Unit unit) {
  if (!is_used) return {std::nullopt};
  Axis axis(given.begin(), given.end());
  if (given.empty()) {
    const double rounded = NearestPowerOfTwo(unit());
    for (const double step : steps) axis.emplace_back(step * rounded);
  }
  std::ranges::sort(axis);
  return axis;
}

}  // namespace

std::vector<Remedy> RemediesOf(const Options& options) {
  return options.remedies.empty() ? DefaultRemedies(options) : options.remedies;
}

bool ListsOwnRemedies(const Options& options) {
  std::vector<Remedy> defaults = DefaultRemedies(options);
  if (options.remedies.empty() || options.remedies == defaults) return false;
  std::erase_if(defaults, [](const Remedy& remedy) { return remedy.undersampler.has_value(); });
  return options.remedies != defaults;
}

std::vector<Remedy> DefaultRemedies(const Options& options) {
  if (!options.train.columns.labels.empty()) return {{}, {.weights = true}, {.method = "mlsmote"}};
  std::vector<Remedy> remedies = {{}};
  if (options.train.task.type == svm::Type::kCSvc) remedies.push_back({.weights = true});
  if (svm::IsClassifier(options.train.task.type)) {
    remedies.push_back({.method = "random"});
    remedies.push_back({.method = "smote"});
    remedies.push_back({.undersampler = undersample::Method::kRandom});
    remedies.push_back({.method = "smote", .undersampler = undersample::Method::kRandom});
  }
  const auto& oversampling = options.train.balance.oversampling;
  if (svm::IsRegressor(options.train.task.type) && oversampling &&
      !oversampling->relevance.empty()) {
    remedies.push_back({.method = "smogn"});
  }
  return remedies;
}

int64_t CandidateCount(const Options& options) {
  const auto length = [](bool is_used, const std::vector<double>& given) -> int64_t {
    if (!is_used) return 1;
    return given.empty() ? Steps().size() : given.size();
  };
  return std::ssize(RemediesOf(options)) * length(TakesC(options), options.c) *
         (length(TakesGamma(options), options.gamma) + AddsLinear(options));
}

std::vector<Candidate> MakeGrid(const Options& options, const kernels::MatrixView& features,
                                std::span<const double> targets, ThreadPool& pool) {
  const Axis costs = MakeAxis(TakesC(options), options.c, kCSteps,
                              [&] { return model::TargetSpread(targets, pool); });
  const Axis gammas = MakeAxis(TakesGamma(options), options.gamma, kGammaSteps,
                               [&] { return 1 / model::TotalVariance(features, pool); });
  std::vector<Candidate> grid;
  for (const Remedy& remedy : RemediesOf(options)) {
    for (const std::optional<double>& gamma : gammas) {
      for (const std::optional<double>& c : costs) grid.push_back({c, gamma, remedy});
    }
  }
  if (!AddsLinear(options)) return grid;
  for (const Remedy& remedy : RemediesOf(options)) {
    for (const std::optional<double>& c : costs) {
      grid.push_back({.c = c, .remedy = remedy, .linear = true});
    }
  }
  return grid;
}

std::vector<Candidate> Widen(const Candidate& best, std::span<const Candidate> grid,
                             std::span<const Candidate> tried) {
  const auto step = [&](double c_factor, double gamma_factor) {
    Candidate next = best;
    if (next.c) *next.c *= c_factor;
    if (next.gamma) *next.gamma *= gamma_factor;
    return next;
  };
  std::vector<Candidate> added;
  const auto add = [&](const Candidate& next) {
    const auto is_near = [&](const Candidate& each) {
      return IsNear(each.c, next.c) && IsNear(each.gamma, next.gamma);
    };
    const bool is_new = std::ranges::count(tried, next) + std::ranges::count(added, next) == 0;
    if (!is_new || std::ranges::none_of(grid, is_near)) return false;
    added.push_back(next);
    return true;
  };
  // Good candidates lie along a ridge on which C rises as gamma falls, so that is followed too.
  for (const double factor : {kStep, 1 / kStep}) {
    const bool along_c = add(step(factor, 1));
    const bool along_gamma = add(step(1, 1 / factor));
    if (along_c || along_gamma) add(step(factor, 1 / factor));
  }
  return added;
}

}  // namespace ballast::tune
