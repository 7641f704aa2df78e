// ADASYN starts from each row in proportion to the share of other classes among its k nearest rows.

#include <map>
#include <utility>

#include "core/resample/methods/sampler_table.h"

namespace ballast::resample {
namespace {

// Rows with the same share make a stratum, so each gets its exact share rounded up or down.
BaseSelections SelectByShare(const JobContext& /*job*/, const Parents& parents,
                             std::span<const NeighborCounts> counts) {
  std::vector<BaseSelection> selections;
  for (const GrowingClass& growing : parents.growing) {
    std::map<double, Members> by_share;
    for (const int64_t parent : growing.members) {
      const auto [neighbors, other_class] = counts[parent];
      if (other_class > 0) by_share[static_cast<double>(other_class) / neighbors].push_back(parent);
    }
    BaseSelection& selection = selections.emplace_back();
    for (auto& [share, bases] : by_share) {
      const double weight = share * bases.size();
      selection.strata.push_back({.bases = std::move(bases), .weight = weight});
    }
  }
  return selections;
}

}  // namespace

Sampler Adasyn() {
  return {.name = "adasyn",
          .counted_neighbors = [](const Options& options) { return options.k; },
          .select_bases = SelectByShare};
}

}  // namespace ballast::resample
