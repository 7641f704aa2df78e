// Borderline-SMOTE starts from the rows that are in danger. Its second variant may step toward a
// row of another class.

#include "core/resample/methods/borderline.h"

#include <algorithm>
#include <utility>

#include "core/resample/methods/sampler_table.h"

namespace ballast::resample {
namespace {

BaseSelections SelectInDanger(const JobContext& /*job*/, const Parents& parents,
                              std::span<const NeighborCounts> counts) {
  std::vector<BaseSelection> selections;
  for (const GrowingClass& growing : parents.growing) {
    Stratum danger;
    std::ranges::copy_if(growing.members, std::back_inserter(danger.bases),
                         [&](int64_t parent) { return IsInDanger(counts[parent]); });
    BaseSelection& selection = selections.emplace_back();
    if (!danger.bases.empty()) selection.strata.push_back(std::move(danger));
  }
  return selections;
}

}  // namespace

Sampler Borderline1() {
  return {.name = "borderline1",
          .parameters = {kBorderNeighbors},
          .counted_neighbors = BorderNeighbors,
          .select_bases = SelectInDanger};
}

Sampler Borderline2() {
  Sampler sampler = Borderline1();
  sampler.name = "borderline2";
  sampler.neighbors_of_any_class = true;
  return sampler;
}

}  // namespace ballast::resample
