// These functions measure how good predicted probabilities are. docs/reference/evaluate.md defines
// each measure.

#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/evaluate/measures.h"

namespace ballast::evaluate {

// Returns brier_score and log_loss, given each row's probability of being of the positive class.
Measures MeasureProbabilities(std::span<const int32_t> actual, std::span<const double> chances,
                              int32_t positive);

// Does the same for more classes. `chances` is row-major, with one for each class. A row of a
// further class has the probability 0 of its own class.
Measures MeasureClassProbabilities(std::span<const int32_t> actual, std::span<const double> chances,
                                   int class_count);

// Describes the rows whose probability lies in one tenth of the range from 0 to 1.
struct ReliabilityBin {
  int64_t rows = 0;
  double mean_probability = 0;
  double positive_share = 0;
};

// Returns the bins that have rows, in ascending order. A bin includes its upper edge.
std::vector<ReliabilityBin> BinProbabilities(std::span<const int32_t> actual,
                                             std::span<const double> chances, int32_t positive);

}  // namespace ballast::evaluate
