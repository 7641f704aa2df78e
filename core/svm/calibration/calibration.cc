#include "core/svm/calibration/calibration.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "base/arithmetic.h"
#include "base/cancellation.h"
#include "core/svm/calibration/platt_scaling.h"

namespace ballast::svm {
namespace {

// An error beyond so many standard deviations is an outlier.
constexpr double kOutlierDeviations = 5;

}  // namespace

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

void FitLabelSigmoids(std::span<const uint8_t> labels, std::span<const double> decisions,
                      int label_count, ThreadPool& pool, Machine& machine) {
  machine.prob_a.resize(label_count);
  machine.prob_b.resize(label_count);
  pool.ForRanges(label_count, 1, [&](int64_t label, int64_t /*end*/) {
    std::vector<double> own;
    const auto append = [&](uint8_t has_label) {
      for (size_t i = label; i < labels.size(); i += label_count) {
        if (labels[i] == has_label && !std::isnan(decisions[i])) own.push_back(decisions[i]);
      }
    };
    append(1);
    const int64_t first_count = own.size();
    append(0);
    const Sigmoid sigmoid = FitSigmoid(own, first_count, pool);
    machine.prob_a[label] = sigmoid.a;
    machine.prob_b[label] = sigmoid.b;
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
