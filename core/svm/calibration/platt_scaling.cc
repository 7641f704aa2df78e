#include "core/svm/calibration/platt_scaling.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/arithmetic.h"
#include "base/cancellation.h"

namespace ballast::svm {
namespace {

constexpr int64_t kDecisionsPerTask = 2048;
constexpr int kMostSigmoidSteps = 100;
constexpr double kLeastStep = 1e-10;
// A step must gain this share of what its slope promises.
constexpr double kSufficientGain = 1e-4;
// The fit ends once a step promises less than this share of the loss.
constexpr double kLeastGain = 1e-12;
// Keeps the curvature invertible where all decision values are equal.
constexpr double kRidge = 1e-9;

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

// Newton's method with backtracking, as Lin, Lin and Weng (2007) advise.
Sigmoid MinimizeLoss(std::span<const double> decisions, int64_t first_count, Sigmoid sigmoid,
                     ThreadPool& pool) {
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

  Loss loss = loss_at(sigmoid);
  for (int steps = 0; steps < kMostSigmoidSteps; ++steps) {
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

}  // namespace

Sigmoid FitSigmoid(std::span<const double> decisions, int64_t first_count, ThreadPool& pool) {
  const int64_t second_count = std::ssize(decisions) - first_count;
  const double prior = std::log((second_count + 1.0) / (first_count + 1.0));
  const Sigmoid fitted = MinimizeLoss(decisions, first_count, {.b = prior}, pool);
  double largest = 1;
  double mean = 0;
  for (const double decision : decisions) {
    largest = std::max(largest, std::abs(decision));
    mean += decision / decisions.size();
  }
  // The more rows the smaller class has, the better they can show that the machine knows nothing.
  const int64_t fewer = std::min(first_count, second_count);
  const double least = -1 / (largest * (fewer + 1));
  if (fewer > 0 && fitted.a < least) return fitted;
  const Sigmoid flat =
      MinimizeLoss(std::vector<double>(decisions.size()), first_count, {.b = prior}, pool);
  return {least, flat.b - least * mean};
}

}  // namespace ballast::svm
