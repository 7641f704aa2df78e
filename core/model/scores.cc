#include "core/model/scores.h"

#include <cmath>
#include <mutex>
#include <numeric>
#include <utility>

#include "absl/container/flat_hash_map.h"

#include "core/table/vocabulary.h"

namespace ballast::model {

int64_t ConfusionCounts::RowsOf(int actual) const {
  return std::reduce(counts[actual].begin(), counts[actual].end());
}

int64_t ConfusionCounts::rows() const {
  int64_t rows = unknown;
  for (size_t c = 0; c < counts.size(); ++c) rows += RowsOf(c);
  return rows;
}

int64_t ConfusionCounts::correct() const {
  int64_t correct = 0;
  for (size_t c = 0; c < counts.size(); ++c) correct += counts[c][c];
  return correct;
}

void Residuals::Add(double estimate, double label) {
  ++rows_;
  squared_errors_ += (estimate - label) * (estimate - label);
  const double estimate_step = estimate - mean_estimate_;
  const double label_step = label - mean_label_;
  mean_estimate_ += estimate_step / rows_;
  mean_label_ += label_step / rows_;
  estimate_spread_ += estimate_step * (estimate - mean_estimate_);
  label_spread_ += label_step * (label - mean_label_);
  joint_spread_ += estimate_step * (label - mean_label_);
}

std::optional<double> Residuals::squared_correlation() const {
  if (estimate_spread_ <= 0 || label_spread_ <= 0) return std::nullopt;
  return (joint_spread_ / estimate_spread_) * (joint_spread_ / label_spread_);
}

void Scores::AddClass(int32_t prediction, int32_t actual, int64_t count) {
  rows += count;
  predicted[prediction] += count;
  if (actual == table::kMissing) return;
  if (!confusion) {
    confusion = {.counts = std::vector(predicted.size(), std::vector<int64_t>(predicted.size()))};
  }
  (actual == table::kUnseen ? confusion->unknown : confusion->counts[actual][prediction]) += count;
}

void Scores::AddClasses(std::span<const int32_t> predictions, std::span<const int32_t> actual,
                        ThreadPool& pool) {
  constexpr int64_t kRowsPerTask = 1 << 16;
  std::mutex mutex;
  pool.ForRanges(actual.size(), kRowsPerTask, [&](int64_t begin, int64_t end) {
    absl::flat_hash_map<std::pair<int32_t, int32_t>, int64_t> counts;
    for (int64_t row = begin; row < end; ++row) ++counts[{predictions[row], actual[row]}];
    const std::lock_guard lock(mutex);
    for (const auto& [classes, count] : counts) AddClass(classes.first, classes.second, count);
  });
}

void Scores::AddLabels(std::span<const double> decisions, std::span<const uint8_t> actual) {
  ++rows;
  for (size_t label = 0; label < decisions.size(); ++label)
    predicted[label] += decisions[label] > 0;
  if (actual.empty()) return;
  if (!labels) {
    const std::vector<int64_t> zeros(actual.size());
    labels = {.actual = zeros, .correct = zeros};
  }
  bool all_right = true;
  for (size_t label = 0; label < actual.size(); ++label) {
    const bool is_predicted = decisions[label] > 0;
    labels->actual[label] += actual[label];
    labels->correct[label] += is_predicted && actual[label] != 0;
    all_right &= is_predicted == (actual[label] != 0);
  }
  ++labels->rows;
  labels->correct_rows += all_right;
}

void Scores::AddEstimate(double estimate, double label) {
  ++rows;
  if (std::isnan(label)) return;
  if (!residuals) residuals.emplace();
  residuals->Add(estimate, label);
}

}  // namespace ballast::model
