#pragma once

#include <span>
#include <string>

#include "core/evaluate/measures.h"

namespace ballast::evaluate {

// The threshold at which one of MeasureClasses' measures is highest, halfway between two scores of
// the curve. Of equally good ones, the nearest to 0; and 0 if the scores, or the rows' kinds, are
// all the same.
double BestThreshold(std::span<const CurvePoint> curve, const std::string& measure);

}  // namespace ballast::evaluate
