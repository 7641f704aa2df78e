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
  if (!options.remedies.empty()) return options.remedies;
  std::vector<Remedy> remedies = {{}};
  if (options.train.type == svm::Type::kCSvc) remedies.push_back({.weights = true});
  if (svm::IsClassifier(options.train.type)) {
    remedies.push_back({.method = "random"});
    remedies.push_back({.method = "smote"});
  }
  return remedies;
}

int64_t CandidateCount(const Options& options) {
  const auto length = [](bool is_used, const std::vector<double>& given) -> int64_t {
    if (!is_used) return 1;
    return given.empty() ? Steps().size() : given.size();
  };
  return std::ssize(RemediesOf(options)) * length(TakesC(options), options.c) *
         length(TakesGamma(options), options.gamma);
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
  return grid;
}

}  // namespace ballast::tune
