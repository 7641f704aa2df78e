#include "core/svm/calibration.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/arithmetic.h"
#include "core/svm/machine.h"

namespace ballast::svm {
namespace {

constexpr int64_t kDecisionsPerTask = 2048;
constexpr int kMostNewtonSteps = 100;
constexpr double kLeastStep = 1e-10;
// A step must gain this share of what its slope promises.
constexpr double kSufficientGain = 1e-4;
// The fit ends once a step promises less than this share of the loss.
constexpr double kLeastGain = 1e-12;
// Keeps the curvature invertible where all decision values are equal.
constexpr double kRidge = 1e-9;
// An error beyond so many standard deviations is an outlier.
constexpr double kOutlierDeviations = 5;

// The cross-entropy of a sigmoid, with its derivatives.
struct Loss {
  void Add(const Loss& other) {
    value += other.value;
    by_a += other.by_a;
    by_b += other.by_b;
    by_aa += other.by_aa;
    by_ab += other.by_ab;
    by_bb += other.by_bb;
  }

  double value = 0;
  double by_a = 0;
  double by_b = 0;
  double by_aa = 0;
  double by_ab = 0;
  double by_bb = 0;
};

// For one row, whose probability should be `target`.
Loss LossOf(const Sigmoid& sigmoid, double decision, double target) {
  const double exponent = sigmoid.a * decision + sigmoid.b;
  const double odds = std::exp(-std::abs(exponent));  // Of the less likely class.
  const double unlikely = odds / (1 + odds);
  const double slope = target - (exponent >= 0 ? unlikely : 1 - unlikely);
  const double curvature = unlikely * (1 - unlikely);
  return {.value = (exponent >= 0 ? target : target - 1) * exponent + std::log1p(odds),
          .by_a = slope * decision,
          .by_b = slope,
          .by_aa = curvature * decision * decision,
          .by_ab = curvature * decision,
          .by_bb = curvature};
}

}  // namespace

// Newton's method with backtracking, as Lin, Lin and Weng (2007) advise.
Sigmoid FitSigmoid(std::span<const double> decisions, int64_t first_count, ThreadPool& pool) {
  const double first = first_count;
  const double second = decisions.size() - first;
  std::vector<Loss> parts(CeilDiv(decisions.size(), kDecisionsPerTask));
  const auto loss_at = [&](const Sigmoid& sigmoid) {
    pool.ForRanges(decisions.size(), kDecisionsPerTask, [&](int64_t begin, int64_t end) {
      Loss part;
      for (int64_t i = begin; i < end; ++i) {
        // As if each class had one more row of each kind.
        const double target = i < first_count ? (first + 1) / (first + 2) : 1 / (second + 2);
        part.Add(LossOf(sigmoid, decisions[i], target));
      }
      parts[begin / kDecisionsPerTask] = part;
    });
    Loss loss;
    for (const Loss& part : parts) loss.Add(part);
    return loss;
  };

  Sigmoid sigmoid = {.b = std::log((second + 1) / (first + 1))};
  Loss loss = loss_at(sigmoid);
  for (int steps = 0; steps < kMostNewtonSteps; ++steps) {
    const double aa = loss.by_aa * (1 + kRidge) + kRidge;
    const double bb = loss.by_bb * (1 + kRidge) + kRidge;
    const double determinant = aa * bb - loss.by_ab * loss.by_ab;
    const Sigmoid way = {(loss.by_ab * loss.by_b - bb * loss.by_a) / determinant,
                         (loss.by_ab * loss.by_a - aa * loss.by_b) / determinant};
    const double promise = -(loss.by_a * way.a + loss.by_b * way.b);
    if (!(promise > kLeastGain * loss.value)) break;
    for (double step = 1;; step /= 2) {  // NOLINT(bugprone-float-loop-counter): powers of 2.
      if (step < kLeastStep) return sigmoid;
      const Sigmoid next = {sigmoid.a + step * way.a, sigmoid.b + step * way.b};
      const Loss there = loss_at(next);
      if (!(there.value <= loss.value - kSufficientGain * step * promise)) continue;
      sigmoid = next;
      loss = there;
      break;
    }
  }
  return sigmoid;
}

double FitErrorScale(std::span<const double> errors) {
  const auto mean_up_to = [&](double limit) {
    double sum = 0;
    int64_t count = 0;
    for (const double error : errors) {
      if (std::abs(error) > limit) continue;
      sum += std::abs(error);
      ++count;
    }
    return sum / count;
  };
  return mean_up_to(kOutlierDeviations * std::numbers::sqrt2 * mean_up_to(INFINITY));
}

// The rows on each side of 0 fall into equal shares. A mark lies midway between two of their edges.
std::vector<double> FitDensityMarks(std::vector<double> decisions) {
  constexpr int kShares = kDensityMarks / 2;
  std::ranges::sort(decisions);
  const int64_t outside = std::ranges::lower_bound(decisions, 0.0) - decisions.begin();
  const int64_t inside = decisions.size() - outside;
  if (std::min(outside, inside) < kShares) return {};
  const auto edge = [&](int64_t i) {
    if (i < kShares) return decisions[i * outside / kShares];
    return i == kShares ? 0 : decisions[outside - 1 + (i - kShares) * inside / kShares];
  };
  std::vector<double> marks(kDensityMarks);
  for (int i = 0; i < kDensityMarks; ++i) marks[i] = (edge(i) + edge(i + 1)) / 2;
  return marks;
}

}  // namespace ballast::svm
