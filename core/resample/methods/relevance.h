// The relevance of a numeric label says how much each of its values matters, from 0 to 1.

#pragma once

#include <span>
#include <vector>

#include "core/resample/options.h"

namespace ballast::resample {

// Returns the control points that a box plot gives the labels, which ascend and are not empty. The
// median has relevance 0. The end of a whisker has 1 if there are outliers beyond it in a tail that
// is wanted. If that whisker has no length, the next label has 1 instead.
std::vector<ControlPoint> BoxPlotRelevance(std::span<const double> labels, Tail tail);

// Returns the relevance of a value. Between two of the points, which ascend, it follows the cubic
// that is level at both. Beyond the first and the last, it is constant.
double RelevanceOf(double value, std::span<const ControlPoint> points);

}  // namespace ballast::resample
