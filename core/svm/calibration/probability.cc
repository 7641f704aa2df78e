#include "core/svm/calibration/probability.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace ballast::svm {
namespace {

// These four are LIBSVM's, so that its models give its probabilities.
constexpr double kLeastInPair = 1e-7;
constexpr double kLeastInside = 0.001;
constexpr double kCouplingTolerance = 0.005;
constexpr int kLeastSweeps = 100;

double FirstOfPair(const Machine& machine, int64_t pair, double decision) {
  const double first = 1 / (1 + std::exp(machine.prob_a[pair] * decision + machine.prob_b[pair]));
  return std::clamp(first, kLeastInPair, 1 - kLeastInPair);
}

double Inside(std::span<const double> marks, double decision) {
  const double below = std::ranges::upper_bound(marks, decision) - marks.begin();
  return std::clamp(below / marks.size(), kLeastInside, 1 - kLeastInside);
}

// The second method of Wu, Lin and Weng (2004). Where a has the probability r against b, it wants
// (1 - r) p_a = r p_b. The squares of those differences are a quadratic form, which is minimised
// over the p that sum to 1, a class at a time.
void Couple(const Machine& machine, std::span<const double> decisions, std::span<double> p) {
  const int64_t classes = p.size();
  std::vector<double> form(classes * classes);
  for (int64_t a = 0, pair = 0; a < classes; ++a) {
    for (int64_t b = a + 1; b < classes; ++b, ++pair) {
      const double r = FirstOfPair(machine, pair, decisions[pair]);
      form[a * classes + a] += (1 - r) * (1 - r);
      form[b * classes + b] += r * r;
      form[a * classes + b] = form[b * classes + a] = -r * (1 - r);
    }
  }
  std::vector<double> slopes(classes);
  const auto dot = [&](const double* other) {
    return std::inner_product(p.begin(), p.end(), other, 0.0);
  };
  std::ranges::fill(p, 1.0 / classes);
  for (int sweep = 0; sweep < std::max<int64_t>(kLeastSweeps, classes); ++sweep) {
    for (int64_t a = 0; a < classes; ++a) slopes[a] = dot(&form[a * classes]);
    const auto [lowest, highest] = std::ranges::minmax(slopes);
    const double level = dot(slopes.data());
    if (std::max(highest - level, level - lowest) < kCouplingTolerance / classes) return;
    for (int64_t a = 0; a < classes; ++a) {
      const double* row = &form[a * classes];
      const double step = (dot(slopes.data()) - slopes[a]) / row[a];
      p[a] += step;
      for (int64_t b = 0; b < classes; ++b) {
        slopes[b] = (slopes[b] + step * row[b]) / (1 + step);
        p[b] /= 1 + step;
      }
    }
  }
}

}  // namespace

void Probabilities(const Machine& machine, std::span<const double> decisions,
                   std::span<double> probabilities) {
  if (machine.multi_label) {
    for (size_t label = 0; label < decisions.size(); ++label) {
      probabilities[label] = FirstOfPair(machine, label, decisions[label]);
    }
    return;
  }
  if (machine.class_count() > 2) {
    Couple(machine, decisions, probabilities);
    return;
  }
  probabilities[0] = machine.type == Type::kOneClass ? Inside(machine.density_marks, decisions[0])
                                                     : FirstOfPair(machine, 0, decisions[0]);
  probabilities[1] = 1 - probabilities[0];
}

}  // namespace ballast::svm
