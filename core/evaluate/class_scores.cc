#include "core/evaluate/class_scores.h"

#include <cmath>
#include <vector>

namespace ballast::evaluate {

void ScoreClasses(std::span<const double> decisions, std::span<double> scores) {
  std::vector<int> votes(scores.size());
  std::vector<double> margins(scores.size());
  for (size_t a = 0, pair = 0; a < scores.size(); ++a) {
    for (size_t b = a + 1; b < scores.size(); ++b) {
      const double decision = decisions[pair++];
      ++votes[decision > 0 ? a : b];
      margins[a] += decision;
      margins[b] -= decision;
    }
    scores[a] = votes[a] + margins[a] / (3 * (std::abs(margins[a]) + 1));
  }
}

Measures MeasureClassScores(std::span<const int32_t> actual, std::span<const double> scores,
                            int class_count) {
  Measures sums;
  int terms = 0;
  std::vector<double> own(actual.size());
  for (int32_t c = 0; c < class_count; ++c) {
    for (size_t row = 0; row < actual.size(); ++row) own[row] = scores[row * class_count + c];
    const Measures measures = MeasureCurve(TraceCurve(actual, own, c));
    for (const auto& [name, value] : measures) sums[name] += value;
    terms += !measures.empty();
  }
  for (auto& [name, sum] : sums) sum /= terms;
  return sums;
}

}  // namespace ballast::evaluate
