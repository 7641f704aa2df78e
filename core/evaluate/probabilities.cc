#include "core/evaluate/probabilities.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace ballast::evaluate {
namespace {

constexpr int kReliabilityBins = 10;

// A probability of 0 counts as the smallest step of a float64, as it does in scikit-learn.
double Surprise(double chance) {
  return -std::log(std::max(chance, std::numeric_limits<double>::epsilon()));
}

Measures ProbabilityMeans(double squares, double surprises, size_t rows) {
  if (rows == 0) return {};
  return {{"brier_score", squares / rows}, {"log_loss", surprises / rows}};
}

}  // namespace

Measures MeasureProbabilities(std::span<const int32_t> actual, std::span<const double> chances,
                              int32_t positive) {
  double squares = 0;
  double surprises = 0;
  for (size_t row = 0; row < actual.size(); ++row) {
    const double own = actual[row] == positive ? chances[row] : 1 - chances[row];
    squares += (1 - own) * (1 - own);
    surprises += Surprise(own);
  }
  return ProbabilityMeans(squares, surprises, actual.size());
}

Measures MeasureClassProbabilities(std::span<const int32_t> actual, std::span<const double> chances,
                                   int class_count) {
  double squares = 0;
  double surprises = 0;
  for (size_t row = 0; row < actual.size(); ++row) {
    const auto own = chances.subspan(row * class_count, class_count);
    const double right = actual[row] < class_count ? own[actual[row]] : 0;
    for (int c = 0; c < class_count; ++c) squares += c == actual[row] ? 0 : own[c] * own[c];
    squares += (1 - right) * (1 - right);
    surprises += Surprise(right);
  }
  return ProbabilityMeans(squares, surprises, actual.size());
}

std::vector<ReliabilityBin> BinProbabilities(std::span<const int32_t> actual,
                                             std::span<const double> chances, int32_t positive) {
  std::vector<ReliabilityBin> bins(kReliabilityBins);
  for (size_t row = 0; row < actual.size(); ++row) {
    const int above = std::ceil(chances[row] * kReliabilityBins);
    ReliabilityBin& bin = bins[std::clamp(above - 1, 0, kReliabilityBins - 1)];
    ++bin.rows;
    bin.mean_probability += chances[row];
    bin.positive_share += actual[row] == positive;
  }
  std::erase_if(bins, [](const ReliabilityBin& bin) { return bin.rows == 0; });
  for (ReliabilityBin& bin : bins) {
    bin.mean_probability /= bin.rows;
    bin.positive_share /= bin.rows;
  }
  return bins;
}

}  // namespace ballast::evaluate
