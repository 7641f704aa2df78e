// This derives one score for each class from a row's decision values for each pair of classes.

#pragma once

#include <cstdint>
#include <span>

#include "core/evaluate/measures.h"

namespace ballast::evaluate {

// Fills one row's `scores`, one for each class, as MeasureOneVsRest describes them.
void ScoreClasses(std::span<const double> decisions, std::span<double> scores);

// Returns the measures of MeasureOneVsRest, given those scores for all rows in row-major order.
Measures MeasureClassScores(std::span<const int32_t> actual, std::span<const double> scores,
                            int class_count);

}  // namespace ballast::evaluate
