#include "core/evaluate/threshold.h"

#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

namespace ballast::evaluate {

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
