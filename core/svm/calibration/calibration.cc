#include "core/svm/calibration/calibration.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "base/arithmetic.h"
#include "base/cancellation.h"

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

PairCalibration::PairCalibration(std::span<const int32_t> classes, int class_count)
    : classes_(classes),
      class_count_(class_count),
      against_(classes.size() * class_count, std::numeric_limits<double>::quiet_NaN()) {}

void PairCalibration::Add(int32_t row, std::span<const double> decisions,
                          const std::vector<bool>& trained) {
  const int64_t own = classes_[row];
  for (int64_t other = 0; other < class_count_; ++other) {
    if (other == own || !trained[own] || !trained[other]) continue;
    against_[row * class_count_ + other] =
        decisions[PairIndex(std::min(own, other), std::max(own, other), class_count_)];
  }
}

void PairCalibration::Fit(ThreadPool& pool, Machine& machine) const {
  std::vector<std::vector<int64_t>> members(class_count_);
  for (size_t row = 0; row < classes_.size(); ++row) members[classes_[row]].push_back(row);
  const auto append = [&](int64_t own, int64_t other, std::vector<double>& decisions) {
    for (const int64_t row : members[own]) {
      const double decision = against_[row * class_count_ + other];
      if (!std::isnan(decision)) decisions.push_back(decision);
    }
  };
  machine.prob_a.resize(PairCount(class_count_));
  machine.prob_b.resize(PairCount(class_count_));
  pool.ForRanges(class_count_, 1, [&](int64_t a, int64_t /*end*/) {
    for (int64_t b = a + 1; b < class_count_; ++b) {
      std::vector<double> decisions;
      append(a, b, decisions);
      const int64_t first_count = decisions.size();
      append(b, a, decisions);
      const Sigmoid sigmoid = FitSigmoid(decisions, first_count, pool);
      machine.prob_a[PairIndex(a, b, class_count_)] = sigmoid.a;
      machine.prob_b[PairIndex(a, b, class_count_)] = sigmoid.b;
    }
  });
}

std::vector<bool> ClassesAmong(std::span<const int32_t> rows, std::span<const int32_t> classes,
                               int class_count) {
  std::vector<bool> present(class_count);
  for (const int32_t row : rows) present[classes[row]] = true;
  return present;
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
std::vector<double> FitDensityMarks(std::vector<double> decisions, double boundary) {
  constexpr int kShares = kDensityMarks / 2;
  CancellableSort(decisions);
  if (auto row = std::ranges::lower_bound(decisions, 0.0); row - decisions.begin() < kShares) {
    for (bool flip = true; row != decisions.end() && *row < boundary; ++row, flip = !flip) {
      if (flip) *row = -*row;
    }
    CancellableSort(decisions);
  }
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
