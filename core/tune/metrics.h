// The measures that can rank candidates.

#pragma once

#include <string_view>

#include "absl/status/statusor.h"

#include "core/tune/options.h"

namespace ballast::tune {

struct Metric {
  std::string_view name;  // Its key in evaluate::Measures.
  // The measure that the threshold between two classes is then chosen for. Empty for regression.
  std::string_view for_threshold;
  bool lower_is_better = false;
};

// The one that the options name, or the default. InvalidArgument if the type has no such measure.
absl::StatusOr<Metric> FindMetric(const Options& options, int class_count);

}  // namespace ballast::tune
