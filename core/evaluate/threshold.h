// These functions choose the score from which a row is called positive.

#pragma once

#include <span>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

#include "core/evaluate/measures.h"

namespace ballast::evaluate {

// Returns the threshold at which one of MeasureClasses' measures is highest, halfway between two
// scores of the curve. Of equally good thresholds, it returns the nearest to 0. It returns 0 if all
// scores are equal, or if all rows are positive or all negative.
double BestThreshold(std::span<const CurvePoint> curve, const std::string& measure);

// Says what a threshold is for. docs/reference/tune.md defines each kind.
struct ThresholdPurpose {
  enum class Kind { kMeasure, kPrecision, kRecall, kTop, kCost };

  // Takes "precision=0.9", "recall=80%", "top=0.05", "cost=1:20", or the name of a measure such as
  // "f1". Any other text is InvalidArgument.
  static absl::StatusOr<ThresholdPurpose> Parse(std::string_view text);

  Kind kind = Kind::kMeasure;
  std::string text;      // Parse gives this purpose again for it.
  double target = 0;     // For kCost, this is the cost of a false positive.
  double miss_cost = 0;  // For kCost, this is the cost of a false negative.
};

// Returns the threshold for that purpose. If no threshold serves it on the curve's rows, it returns
// InvalidArgument with the best that is possible.
//
// The scores are decision values, from a solver with that `tolerance`. Only its error orders those
// at 1 and those at -1, and the final model will order them differently. So unless the purpose is a
// measure, each of the two counts as a tie, and the threshold keeps clear of it.
absl::StatusOr<double> ThresholdFor(std::span<const CurvePoint> curve,
                                    const ThresholdPurpose& purpose, double tolerance);

}  // namespace ballast::evaluate
