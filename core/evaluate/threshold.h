#pragma once

#include <span>
#include <string>

#include "core/evaluate/measures.h"

namespace ballast::evaluate {

// Returns the threshold at which one of MeasureClasses' measures is highest, halfway between two
// scores of the curve. Of equally good thresholds, it returns the nearest to 0. It returns 0 if all
// scores are equal, or if all rows are positive or all negative.
double BestThreshold(std::span<const CurvePoint> curve, const std::string& measure);

}  // namespace ballast::evaluate
