// The measures that can rank candidates.

#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

#include "core/tune/options.h"

namespace ballast::tune {

struct Metric {
  // That of the score which ranks the candidates.
  std::string key() const { return (is_tuned ? "tuned_" : "") + measure(); }
  // Its key in evaluate::Measures.
  std::string measure() const { return (is_macro ? "macro_" : "") + std::string(name); }

  std::string_view name;
  // The measure that the threshold between two classes is then chosen for. Empty for regression.
  std::string_view for_threshold;
  bool lower_is_better = false;
  // This says whether it depends on the threshold between two classes. Each fold is then also
  // measured at the threshold that is best for the other folds, as the winner's will be.
  bool is_tuned = false;
  // This says whether the Brier score of their probabilities picks the winner among the candidates
  // that the folds cannot tell from the best.
  bool prefers_calibrated = false;
  bool is_macro = false;  // This says whether it is the mean over several labels.
};

// The one that the options name, or the default. InvalidArgument if the type has no such measure.
absl::StatusOr<Metric> FindMetric(const Options& options, int class_count,
                                  bool multi_label = false);

}  // namespace ballast::tune
