// These functions measure how good predictions are. docs/reference/evaluate.md defines each
// measure.
//
// Classes are indices from 0. Spans that are passed together have one entry for each row.

#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace ballast::evaluate {

// Holds the measures by name. A measure that is undefined for the rows is absent.
using Measures = std::map<std::string, double>;

// Holds the number of rows by actual class, and then by predicted class.
using Confusion = std::vector<std::vector<int64_t>>;

Confusion CountConfusion(std::span<const int32_t> actual, std::span<const int32_t> predicted,
                         int class_count);

// Returns accuracy, balanced_accuracy, g_mean, mcc, precision, recall and f1. The last three are
// the positive class's, or else the means over the classes.
Measures MeasureClasses(const Confusion& confusion, std::optional<int32_t> positive);

// Holds the counts that result if each row whose score is at least the threshold is called
// positive.
struct CurvePoint {
  double threshold = 0;
  int64_t true_positives = 0;
  int64_t false_positives = 0;
};

// Returns about `points` of the curve's points, evenly spaced along the ROC curve, and its last.
std::vector<CurvePoint> ThinCurve(std::span<const CurvePoint> curve, int points);

// Returns a point for each distinct score, from the highest down. No score may be NaN.
std::vector<CurvePoint> TraceCurve(std::span<const int32_t> actual, std::span<const double> scores,
                                   int32_t positive);

// Returns roc_auc and average_precision, unless the rows are all positive or all negative.
Measures MeasureCurve(std::span<const CurvePoint> curve);

// Describes a share of the rows: those with the highest scores.
struct TopRows {
  double share = 0;
  double precision = 0;
  double recall = 0;
  double lift = 0;  // This is their precision, over the share of all rows that are positive.
};

// The shares that summaries and reports list.
inline constexpr double kTopShares[] = {0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5};

// The share is above 0 and at most 1, and the curve must have a positive row. Where the share ends
// within a row, or among equal scores, those rows count in proportion.
TopRows MeasureTop(std::span<const CurvePoint> curve, double share);

// Returns roc_auc and average_precision for more classes, as their means over the classes that have
// rows, each against the rest. `decisions` is row-major, with a value for each pair in the order
// (0, 1), (0, 2) .. (1, 2) .., positive for its first. A class's score is its votes, plus less than
// a third of a vote for the sum of its decision values, as in scikit-learn. Rows of further classes
// count among the rest.
Measures MeasureOneVsRest(std::span<const int32_t> actual, std::span<const double> decisions,
                          int class_count);

// Returns mean_squared_error, root_mean_squared_error, mean_absolute_error and r2.
Measures MeasureEstimates(std::span<const double> labels, std::span<const double> estimates);

}  // namespace ballast::evaluate
