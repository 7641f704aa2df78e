#include "core/resample/generate/sampling_table.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/cancellation.h"

namespace ballast::resample {
namespace {

// The longest step away from a neighbour, or toward one of another class.
constexpr double kShortStep = 0.5;

// Returns how far a new label lies toward the neighbour's, if each parent's label weighs by the
// inverse of its distance from the new row. That row has the categories of its nearer parent.
double LabelStep(double step, double category_share) {
  if (std::isnan(category_share)) return 0.5;
  if (category_share == 0) return step;
  const auto distance = [&](double way) {
    return std::sqrt(way * way * (1 - category_share) + (way > 0.5 ? category_share : 0));
  };
  return distance(step) / (distance(step) + distance(1 - step));
}

// Gives noise to the rows whose neighbour is not safe, and settles how each row's label moves.
void ApplySafeDistances(const SamplingTable& table, Origins& origins) {
  const SafeDistances& safe = *table.safe;
  origins.noise_scales.resize(origins.size());
  origins.label_steps.resize(origins.size());
  origins.label_noise.resize(origins.size());
  for (int64_t i = 0; i < origins.size(); ++i) {
    const int64_t base = origins.bases[i];
    const std::span<const int32_t> choices = table.neighbors.Of(base);
    const int64_t place = std::ranges::find(choices, origins.neighbors[i]) - choices.begin();
    if (place < safe.safe_neighbors[base]) {
      origins.label_steps[i] =
          LabelStep(origins.steps[i], safe.category_shares[base * table.neighbors.k() + place]);
      continue;
    }
    origins.neighbors[i] = base;
    origins.steps[i] = 0;
    origins.noise_scales[i] = safe.noise_scales[base];
    const auto [low, high] = safe.ranges[origins.class_samplers[i] - table.class_samplers.data()];
    origins.label_noise[i] = std::clamp(origins.Noise(i, SafeDistances::kLabelFeature),
                                        low - safe.labels[base], high - safe.labels[base]);
  }
}

}  // namespace

// Rounds the running sum, so that errors never add up.
std::vector<int64_t> Apportion(int64_t total, std::span<const double> weights) {
  const double whole = std::accumulate(weights.begin(), weights.end(), 0.0);
  std::vector<int64_t> parts;
  double sum = 0;
  int64_t given = 0;
  for (const double weight : weights) {
    sum += weight;
    parts.push_back(std::llround(total * (sum / whole)) - given);
    given += parts.back();
  }
  return parts;
}

ClassSampler::ClassSampler(Random random, std::vector<Stratum> strata, int64_t rows)
    : random_(random) {
  std::vector<double> weights;
  weights.reserve(strata.size());
  for (const Stratum& stratum : strata) {
    weights.push_back(stratum.bases.empty() ? 0 : stratum.weight);
  }
  const std::vector<int64_t> parts = Apportion(rows, weights);
  int64_t end = 0;
  for (size_t s = 0; s < strata.size(); ++s) {
    if (parts[s] == 0) continue;
    const std::vector<int64_t>& bases = strata[s].bases;
    std::vector<int64_t> remainder =
        random_.Sample(bases, parts[s] % std::ssize(bases), Purpose::kRemainder, s);
    // With no whole pass, the remainder is all that is used.
    if (parts[s] < std::ssize(bases)) strata[s].bases = std::exchange(remainder, {});
    shares_.push_back({std::move(strata[s]), std::move(remainder)});
    ends_.push_back(end += parts[s]);
  }
}

std::vector<int64_t> ClassSampler::UsedBases() const {
  std::vector<int64_t> used;
  for (const Share& share : shares_) {
    used.insert(used.end(), share.stratum.bases.begin(), share.stratum.bases.end());
  }
  if (shares_.size() > 1) CancellableSort(used);
  return used;
}

void ClassSampler::ForEachStratum(
    const std::function<void(std::span<const int64_t>, int64_t)>& visit) const {
  for (size_t s = 0; s < shares_.size(); ++s) {
    visit(shares_[s].stratum.bases, ends_[s] - (s == 0 ? 0 : ends_[s - 1]));
  }
}

void ClassSampler::ForEachPass(
    const std::function<void(int64_t, std::span<const int64_t>)>& visit) const {
  int64_t row = 0;
  for (size_t s = 0; s < shares_.size(); ++s) {
    const auto& [stratum, remainder] = shares_[s];
    for (; row < ends_[s] - std::ssize(remainder); row += std::ssize(stratum.bases)) {
      visit(row, stratum.bases);
    }
    visit(std::exchange(row, ends_[s]), remainder);
  }
}

ClassSampler::Start ClassSampler::StartOf(int64_t row) const {
  const size_t s = std::ranges::upper_bound(ends_, row) - ends_.begin();
  const auto& [stratum, remainder] = shares_[s];
  const int64_t past_passes = row - (ends_[s] - std::ssize(remainder));
  if (past_passes >= 0) return {remainder[past_passes], stratum.outward};
  const int64_t within = row - (s == 0 ? 0 : ends_[s - 1]);
  return {stratum.bases[within % std::ssize(stratum.bases)], stratum.outward};
}

double ClassSampler::Noise(int64_t row, int64_t feature) const {
  const auto found = noise_.find(feature);
  if (found == noise_.end()) return 0;
  return found->second * random_.At(Purpose::kNoise, row, feature).StandardNormal();
}

Origins Origins::OfLabel() const {
  return {.bases = bases,
          .neighbors = neighbors,
          .steps = {label_steps.begin(), label_steps.end()},
          .fixed_noise = label_noise};
}

int64_t SamplingTable::rows() const {
  int64_t total = 0;
  for (const ClassSampler& class_sampler : class_samplers) total += class_sampler.rows();
  return total;
}

Origins SamplingTable::Trace(std::span<const int64_t> rows) const {
  const size_t count = rows.size();
  Origins origins{Buffer<int32_t>(count), Buffer<int32_t>(count), Buffer<double>(count),
                  std::vector<const ClassSampler*>(count), Buffer<int64_t>(count)};
  const ClassSampler* class_sampler = class_samplers.data();
  int64_t first = 0;
  for (size_t i = 0; i < count; ++i) {
    for (; rows[i] >= first + class_sampler->rows(); ++class_sampler)
      first += class_sampler->rows();
    const int64_t ordinal = rows[i] - first;
    const auto [base, outward] = class_sampler->StartOf(ordinal);
    int32_t neighbor = base;
    double step = 0;
    if (const std::span<const int32_t> choices = neighbors.Of(base); !choices.empty()) {
      const Draw draw = class_sampler->random().At(Purpose::kRow, ordinal);
      neighbor = choices[draw.Below(choices.size())];
      step = draw.Fraction();
      if (outward) step *= -kShortStep;
    }
    origins.bases[i] = base;
    origins.neighbors[i] = neighbor;
    origins.steps[i] = step;
    origins.class_samplers[i] = class_sampler;
    origins.ordinals[i] = ordinal;
  }
  // In a loop of its own, so that its cache misses overlap.
  for (size_t i = 0; i < count; ++i) {
    if (classes[origins.neighbors[i]] != classes[origins.bases[i]]) origins.steps[i] *= kShortStep;
  }
  if (safe) ApplySafeDistances(*this, origins);
  return origins;
}

}  // namespace ballast::resample
