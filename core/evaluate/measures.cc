#include "core/evaluate/measures.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "base/cancellation.h"
#include "core/evaluate/class_scores.h"

namespace ballast::evaluate {
namespace {

// One class against the rest.
struct Margins {
  double precision() const { return predicted > 0 ? correct / predicted : 0; }
  double recall() const { return actual > 0 ? correct / actual : 0; }
  double f1() const { return correct > 0 ? 2 * correct / (actual + predicted) : 0; }

  double actual = 0;
  double predicted = 0;
  double correct = 0;
};

std::vector<Margins> MarginsOf(const Confusion& confusion) {
  std::vector<Margins> margins(confusion.size());
  for (size_t a = 0; a < confusion.size(); ++a) {
    margins[a].correct = confusion[a][a];
    for (size_t p = 0; p < confusion.size(); ++p) {
      margins[a].actual += confusion[a][p];
      margins[p].predicted += confusion[a][p];
    }
  }
  return margins;
}

template <typename Term>
double Sum(const std::vector<Margins>& classes, Term term) {
  double sum = 0;
  for (const Margins& each : classes) sum += std::invoke(term, each);
  return sum;
}

template <typename Term>
double Mean(const std::vector<Margins>& classes, Term term) {
  return Sum(classes, term) / classes.size();
}

// 0 where the labels or the predictions are constant.
double Matthews(const std::vector<Margins>& classes, double rows) {
  const double joint =
      Sum(classes, [&](const Margins& m) { return rows * m.correct - m.actual * m.predicted; });
  const double spreads =
      Sum(classes, [&](const Margins& m) { return m.actual * (rows - m.actual); }) *
      Sum(classes, [&](const Margins& m) { return m.predicted * (rows - m.predicted); });
  return spreads > 0 ? joint / std::sqrt(spreads) : 0;
}

}  // namespace

Confusion CountConfusion(std::span<const int32_t> actual, std::span<const int32_t> predicted,
                         int class_count) {
  Confusion confusion(class_count, std::vector<int64_t>(class_count));
  for (size_t i = 0; i < actual.size(); ++i) ++confusion[actual[i]][predicted[i]];
  return confusion;
}

Measures MeasureClasses(const Confusion& confusion, std::optional<int32_t> positive) {
  const std::vector<Margins> all = MarginsOf(confusion);
  const double rows = Sum(all, &Margins::actual);
  if (rows == 0) return {};
  std::vector<Margins> labelled = all;
  std::erase_if(labelled, [](const Margins& m) { return m.actual == 0; });
  Measures measures = {
      {"accuracy", Sum(all, &Margins::correct) / rows},
      {"balanced_accuracy", Mean(labelled, &Margins::recall)},
      {"g_mean", std::exp(Mean(labelled, [](const Margins& m) { return std::log(m.recall()); }))},
      {"mcc", Matthews(all, rows)}};

  std::vector<Margins> averaged = positive ? std::vector{all[*positive]} : all;
  std::erase_if(averaged, [](const Margins& m) { return m.actual + m.predicted == 0; });
  if (averaged.empty()) return measures;
  measures["precision"] = Mean(averaged, &Margins::precision);
  measures["f1"] = Mean(averaged, &Margins::f1);
  if (Sum(averaged, &Margins::actual) > 0) measures["recall"] = Mean(averaged, &Margins::recall);
  return measures;
}

std::vector<CurvePoint> TraceCurve(std::span<const int32_t> actual, std::span<const double> scores,
                                   int32_t positive) {
  std::vector<std::pair<double, bool>> ranked(actual.size());
  for (size_t i = 0; i < actual.size(); ++i) ranked[i] = {scores[i], actual[i] == positive};
  CancellableSort(ranked, std::greater());
  std::vector<CurvePoint> curve;
  CurvePoint point;
  for (size_t i = 0; i < ranked.size(); ++i) {
    point.threshold = ranked[i].first;
    ++(ranked[i].second ? point.true_positives : point.false_positives);
    if (i + 1 == ranked.size() || ranked[i + 1].first != point.threshold) curve.push_back(point);
  }
  return curve;
}

std::vector<CurvePoint> ThinCurve(std::span<const CurvePoint> curve, int points) {
  std::vector<CurvePoint> thinned;
  double kept = -1;
  for (const CurvePoint& point : curve) {
    const double along = point.true_positives / std::max<double>(curve.back().true_positives, 1) +
                         point.false_positives / std::max<double>(curve.back().false_positives, 1);
    if (along - kept < 2.0 / points && &point != &curve.back()) continue;
    kept = along;
    thinned.push_back(point);
  }
  return thinned;
}

Measures MeasureCurve(std::span<const CurvePoint> curve) {
  if (curve.empty() || curve.back().true_positives == 0 || curve.back().false_positives == 0) {
    return {};
  }
  double area = 0;
  double precisions = 0;
  CurvePoint last;
  for (const CurvePoint& point : curve) {
    const double hits = point.true_positives;
    area += (point.false_positives - last.false_positives) * (hits + last.true_positives) / 2;
    precisions += (hits - last.true_positives) * hits / (hits + point.false_positives);
    last = point;
  }
  return {{"roc_auc", area / last.true_positives / last.false_positives},
          {"average_precision", precisions / last.true_positives}};
}

TopRows MeasureTop(std::span<const CurvePoint> curve, double share) {
  const auto flagged = [](const CurvePoint& point) -> double {
    return point.true_positives + point.false_positives;
  };
  const double rows = share * flagged(curve.back());
  const auto after = std::ranges::lower_bound(curve, rows, {}, flagged);
  const CurvePoint before = after == curve.begin() ? CurvePoint() : after[-1];
  const double part = (rows - flagged(before)) / (flagged(*after) - flagged(before));
  const double hits = std::lerp(before.true_positives, after->true_positives, part);
  const double recall = hits / curve.back().true_positives;
  return {.share = share, .precision = hits / rows, .recall = recall, .lift = recall / share};
}

Measures MeasureOneVsRest(std::span<const int32_t> actual, std::span<const double> decisions,
                          int class_count) {
  const int64_t pairs = int64_t{class_count} * (class_count - 1) / 2;
  std::vector<double> scores(actual.size() * class_count);
  for (size_t row = 0; row < actual.size(); ++row) {
    ScoreClasses(decisions.subspan(row * pairs, pairs),
                 std::span(scores).subspan(row * class_count, class_count));
  }
  return MeasureClassScores(actual, scores, class_count);
}

Measures MeasureEstimates(std::span<const double> labels, std::span<const double> estimates) {
  if (labels.empty()) return {};
  const double rows = labels.size();
  const double mean = std::accumulate(labels.begin(), labels.end(), 0.0) / rows;
  double squared = 0;
  double absolute = 0;
  double spread = 0;
  for (size_t i = 0; i < labels.size(); ++i) {
    const double error = estimates[i] - labels[i];
    squared += error * error;
    absolute += std::abs(error);
    spread += (labels[i] - mean) * (labels[i] - mean);
  }
  Measures measures = {{"mean_squared_error", squared / rows},
                       {"root_mean_squared_error", std::sqrt(squared / rows)},
                       {"mean_absolute_error", absolute / rows}};
  if (std::ranges::adjacent_find(labels, std::not_equal_to()) != labels.end()) {
    measures["r2"] = 1 - squared / spread;
  }
  std::erase_if(measures, [](const auto& entry) { return !std::isfinite(entry.second); });
  return measures;
}

}  // namespace ballast::evaluate
