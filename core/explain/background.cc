#include "core/explain/background.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/cancellation.h"
#include "core/explain/feature_row.h"

namespace ballast::explain {
namespace {

// Each row is compared with this many candidates in each pass.
constexpr int kPasses = 4;
constexpr int kCandidates = 64;
// The variance of the distances counts as this share of that of all the features. Without them,
// the rows that lie near the means would be preferred.
constexpr double kDistanceShare = 0.25;

}  // namespace

template <typename Use>
void BackgroundSampler::ForEachValue(int64_t row, const Use& use) const {
  const FeatureRow own(sample_, row);
  for (size_t i = 0; i < own.values.size(); ++i) {
    use(sample_.sparse() ? indices_[sample_.row_starts[row] + i] : i, own.values[i]);
  }
}

BackgroundSampler::BackgroundSampler(const Survey& survey)
    : survey_(survey), sample_(survey.sample.view()), ranked_(sample_.rows) {
  std::iota(ranked_.begin(), ranked_.end(), 0);
  CancellableSort(ranked_, std::ranges::less(), [&](int64_t row) {
    return std::pair(survey.scores[survey.sample_rows[row]], row);
  });
  for (int64_t i = 0; sample_.sparse() && i < sample_.stored_values(); ++i) {
    indices_.push_back(std::ranges::lower_bound(survey.features, sample_.value_columns[i]) -
                       survey.features.begin());
  }

  const std::vector<double>& means = survey.means;
  const double of_zeros = std::inner_product(means.begin(), means.end(), means.begin(), 0.0);
  double mean = 0;
  double mean_square = 0;
  for (int64_t row = 0; row < sample_.rows; ++row) {
    double square = of_zeros;
    ForEachValue(row, [&](size_t i, double value) { square += value * (value - 2 * means[i]); });
    distances_.push_back(std::sqrt(std::max(square, 0.0)));
    mean += distances_.back() / sample_.rows;
    mean_square += distances_.back() * distances_.back() / sample_.rows;
  }
  // Distances that differ only by rounding carry no information.
  constexpr double kLeastVariance = 1e-9;
  const double variance = mean_square - mean * mean;
  const double weight = variance > kLeastVariance * mean_square
                            ? std::sqrt(kDistanceShare * mean_square / variance)
                            : 0;
  for (double& distance : distances_) distance = weight * (distance - mean);
}

std::vector<int64_t> BackgroundSampler::EvenlySpaced(int64_t count,
                                                     const resample::Draw& start) const {
  const int64_t offset = start.Below(sample_.rows);
  std::vector<int64_t> chosen(count);
  for (int64_t i = 0; i < count; ++i) chosen[i] = ranked_[(i * sample_.rows + offset) / count];
  return chosen;
}

std::vector<int64_t> BackgroundSampler::Balanced(int64_t count,
                                                 const resample::Random& random) const {
  const auto candidate = [&](int64_t range, uint32_t attempt) {
    const int64_t offset = random.At(resample::Purpose::kRow, range, attempt).Below(sample_.rows);
    return ranked_[(range * sample_.rows + offset) / count];
  };
  // These are the sums over the chosen rows, less what they should be.
  std::vector<double> excess = survey_.means;
  for (double& sum : excess) sum *= -count;
  double excess_distance = 0;
  const auto add = [&](int64_t row, double sign) {
    ForEachValue(row, [&](size_t i, double value) { excess[i] += sign * value; });
    excess_distance += sign * distances_[row];
  };
  // Returns how much adding the row would raise the sum of their squares.
  const auto cost_of = [&](int64_t row) {
    double cost = distances_[row] * (distances_[row] + 2 * excess_distance);
    ForEachValue(row, [&](size_t i, double value) { cost += value * (value + 2 * excess[i]); });
    return cost;
  };

  std::vector<int64_t> chosen(count);
  for (int64_t range = 0; range < count; ++range) {
    chosen[range] = candidate(range, 0);
    add(chosen[range], 1);
  }
  for (int pass = 0; pass < kPasses; ++pass) {
    for (int64_t range = 0; range < count; ++range) {
      ThrowIfCancelled();
      add(chosen[range], -1);
      double least = cost_of(chosen[range]);
      for (int attempt = 1; attempt <= kCandidates; ++attempt) {
        const int64_t row = candidate(range, pass * kCandidates + attempt);
        if (const double cost = cost_of(row); cost < least) {
          least = cost;
          chosen[range] = row;
        }
      }
      add(chosen[range], 1);
    }
  }
  return chosen;
}

}  // namespace ballast::explain
