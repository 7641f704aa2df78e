#include "core/evaluate/threshold.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

#include "base/status_macros.h"
#include "base/text.h"

namespace ballast::evaluate {
namespace {

using Kind = ThresholdPurpose::Kind;

constexpr std::string_view kThresholdMeasures[] = {"f1", "balanced_accuracy", "g_mean", "mcc",
                                                   "accuracy"};
constexpr std::pair<std::string_view, Kind> kShareKinds[] = {
    {"precision", Kind::kPrecision}, {"recall", Kind::kRecall}, {"top", Kind::kTop}};

// The precision of fewer rows than this is mostly luck.
constexpr int64_t kLeastFlaggedRows = 10;
// A share that misses its target by less than this does so only through rounding.
constexpr double kShareRounding = 1e-12;
// A threshold beyond all the scores lies this far from them, which is the width of the margin.
constexpr double kBeyondScores = 1;
// The scores of the rows on the margin are these, but for the solver's error.
constexpr double kMargins[] = {1, -1};
// A looser tolerance than this would join too many rows that are not on the margin.
constexpr double kMostMarginError = 0.01;

std::optional<double> ParsePositive(std::string_view text) {
  const double unit = absl::ConsumeSuffix(&text, "%") ? 100 : 1;
  double value = 0;
  if (!absl::SimpleAtod(text, &value) || !std::isfinite(value) || value <= 0) return std::nullopt;
  return value / unit;
}

int64_t FlaggedRows(const CurvePoint& point) {
  return point.true_positives + point.false_positives;
}

// Returns the threshold that flags the rows of the curve's first `points` points.
double ThresholdAfter(std::span<const CurvePoint> curve, size_t points) {
  if (points == 0) return curve.front().threshold + kBeyondScores;
  if (points == curve.size()) return curve.back().threshold - kBeyondScores;
  return std::midpoint(curve[points - 1].threshold, curve[points].threshold);
}

// Of the thresholds that are precise enough, it takes the highest of those with most recall.
absl::StatusOr<double> ForPrecision(std::span<const CurvePoint> curve, double target) {
  const int64_t positives = curve.back().true_positives;
  const int64_t least = std::min(kLeastFlaggedRows, positives);
  std::optional<size_t> chosen;
  double best = 0;
  int64_t hits_of_best = 0;
  for (size_t i = 0; i < curve.size(); ++i) {
    if (FlaggedRows(curve[i]) < least) continue;
    const int64_t hits = curve[i].true_positives;
    // Ten hits in a row do not show a precision of 0.99, but a clean half of the positives does.
    const bool may_be_luck = curve[i].false_positives == 0 && 2 * hits < positives;
    const double precision = 1.0 * (hits - may_be_luck) / FlaggedRows(curve[i]);
    if (precision >= best) std::tie(best, hits_of_best) = std::pair(precision, hits);
    if (precision < target - kShareRounding) continue;
    if (!chosen || hits > curve[*chosen].true_positives) chosen = i;
  }
  if (chosen) return ThresholdAfter(curve, *chosen + 1);
  // It is rounded down, so that asking for it succeeds.
  const double shown = std::floor(best * 1000 + kShareRounding) / 1000;
  return absl::InvalidArgumentError(absl::StrFormat(
      "no threshold reaches a precision of %g on the held-out rows: the best possible, without "
      "relying on a few lucky rows, is %g, at a recall of %.3g; ask for that or less, as in "
      "`threshold=precision=%g`",
      target, shown, 1.0 * hits_of_best / positives, shown));
}

double ForRecall(std::span<const CurvePoint> curve, double target) {
  const double hits = target * curve.back().true_positives * (1 - kShareRounding);
  const auto enough = std::ranges::lower_bound(curve, hits, {}, &CurvePoint::true_positives);
  return ThresholdAfter(curve, enough - curve.begin() + 1);
}

absl::StatusOr<double> ForTop(std::span<const CurvePoint> curve, double target) {
  const double rows = FlaggedRows(curve.back());
  const auto beyond =
      std::ranges::upper_bound(curve, target * rows * (1 + kShareRounding), {}, FlaggedRows);
  if (beyond != curve.begin()) return ThresholdAfter(curve, beyond - curve.begin());
  return absl::InvalidArgumentError(absl::StrFormat(
      "no threshold flags as little as %g of the %.0f held-out rows: the best possible is %g, the "
      "share that has the highest score; ask for that or more",
      target, rows, std::ceil(FlaggedRows(curve.front()) / rows * 1e6) / 1e6));
}

// Of equally cheap thresholds, it takes the highest.
double ForCost(std::span<const CurvePoint> curve, double alarm_cost, double miss_cost) {
  size_t chosen = 0;
  double most_saved = 0;
  const double unit = std::max(alarm_cost, miss_cost);
  for (size_t i = 0; i < curve.size(); ++i) {
    const double saved =
        miss_cost / unit * curve[i].true_positives - alarm_cost / unit * curve[i].false_positives;
    if (saved <= most_saved) continue;
    most_saved = saved;
    chosen = i + 1;
  }
  return ThresholdAfter(curve, chosen);
}

absl::StatusOr<double> ForTarget(std::span<const CurvePoint> curve,
                                 const ThresholdPurpose& purpose) {
  if (purpose.kind == Kind::kMeasure) return BestThreshold(curve, purpose.text);
  if (purpose.kind == Kind::kPrecision) return ForPrecision(curve, purpose.target);
  if (purpose.kind == Kind::kRecall) return ForRecall(curve, purpose.target);
  if (purpose.kind == Kind::kTop) return ForTop(curve, purpose.target);
  return ForCost(curve, purpose.target, purpose.miss_cost);
}

// Makes one point of all those within `error` of each side of the margin.
std::vector<CurvePoint> JoinAtMargins(std::span<const CurvePoint> curve, double error) {
  std::vector<CurvePoint> joined;
  for (CurvePoint point : curve) {
    for (const double margin : kMargins) {
      if (std::abs(point.threshold - margin) < error) point.threshold = margin;
    }
    if (!joined.empty() && joined.back().threshold == point.threshold) joined.pop_back();
    joined.push_back(point);
  }
  return joined;
}

}  // namespace

absl::StatusOr<ThresholdPurpose> ThresholdPurpose::Parse(std::string_view text) {
  ThresholdPurpose purpose = {.text = absl::AsciiStrToLower(text)};
  std::erase(purpose.text, ' ');
  if (std::ranges::count(kThresholdMeasures, purpose.text) > 0) return purpose;
  const std::pair<std::string_view, std::string_view> parts =
      absl::StrSplit(purpose.text, absl::MaxSplits('=', 1));
  for (const auto& [name, kind] : kShareKinds) {
    if (name != parts.first) continue;
    purpose.kind = kind;
    purpose.target = ParsePositive(parts.second).value_or(0);
    if (purpose.target > 0 && purpose.target <= 1) return purpose;
    return absl::InvalidArgumentError(
        absl::StrCat("`threshold` needs a share above 0 and at most 1, as in ", name, "=0.5 or ",
                     name, "=50%, but is ", Quoted(text)));
  }
  if (parts.first != "cost") {
    return absl::InvalidArgumentError(absl::StrCat(
        "there is no `threshold` ", Quoted(text),
        "; choose from precision=P, recall=R, top=SHARE, cost=FP:FN, f1, balanced_accuracy, "
        "g_mean, mcc and accuracy"));
  }
  const std::pair<std::string_view, std::string_view> costs =
      absl::StrSplit(parts.second, absl::MaxSplits(':', 1));
  purpose.kind = Kind::kCost;
  purpose.target = ParsePositive(costs.first).value_or(0);
  purpose.miss_cost = ParsePositive(costs.second).value_or(0);
  if (purpose.target > 0 && purpose.miss_cost > 0) return purpose;
  return absl::InvalidArgumentError(
      absl::StrCat("`threshold` needs the positive costs of a false positive and of a false "
                   "negative, as in cost=1:20, but is ",
                   Quoted(text)));
}

absl::StatusOr<double> ThresholdFor(std::span<const CurvePoint> curve,
                                    const ThresholdPurpose& purpose, double tolerance) {
  if (purpose.kind != Kind::kMeasure && (curve.empty() || curve.back().true_positives == 0)) {
    return absl::InvalidArgumentError(
        "no held-out row is positive, so no threshold can be chosen; add such rows, or leave out "
        "`threshold`");
  }
  const double error = std::min(tolerance, kMostMarginError);
  ASSIGN_OR_RETURN(const double threshold, ForTarget(JoinAtMargins(curve, error), purpose));
  for (const double margin : kMargins) {
    const double offset = threshold - margin;
    if (std::abs(offset) < error) return margin + std::copysign(error, offset);
  }
  return threshold;
}

double BestThreshold(std::span<const CurvePoint> curve, const std::string& measure) {
  if (curve.empty() || curve.back().true_positives == 0 || curve.back().false_positives == 0)
    return 0;
  double chosen = 0;
  std::pair<double, double> best = {-std::numeric_limits<double>::infinity(), 0};
  for (size_t i = 0; i + 1 < curve.size(); ++i) {
    const CurvePoint& point = curve[i];
    // Taking in only negative rows improves nothing.
    if (i > 0 && point.true_positives == curve[i - 1].true_positives) continue;
    const Confusion confusion = {
        {point.true_positives, curve.back().true_positives - point.true_positives},
        {point.false_positives, curve.back().false_positives - point.false_positives}};
    const double threshold = std::midpoint(point.threshold, curve[i + 1].threshold);
    const std::pair merit(MeasureClasses(confusion, 0)[measure], -std::abs(threshold));
    if (merit <= best) continue;
    best = merit;
    chosen = threshold;
  }
  return chosen;
}

}  // namespace ballast::evaluate
