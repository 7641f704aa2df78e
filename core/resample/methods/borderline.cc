// The methods that go by a row's company alone.

#include <algorithm>
#include <map>
#include <utility>

#include "core/resample/methods/base_selection.h"

namespace ballast::resample {

std::vector<Selection> SelectBorderline(const Parents& parents,
                                        std::span<const Company> companies) {
  std::vector<Selection> selections;
  for (const GrowingClass& growing : parents.growing) {
    Stratum danger;
    std::ranges::copy_if(growing.members, std::back_inserter(danger.bases),
                         [&](int64_t parent) { return companies[parent].IsInDanger(); });
    Selection& selection = selections.emplace_back();
    if (!danger.bases.empty()) selection.strata.push_back(std::move(danger));
  }
  return selections;
}

// Rows with the same company make a stratum, so each gets its exact share rounded up or down.
std::vector<Selection> SelectAdasyn(const Parents& parents, std::span<const Company> companies) {
  std::vector<Selection> selections;
  for (const GrowingClass& growing : parents.growing) {
    std::map<double, Members> by_share;
    for (const int64_t parent : growing.members) {
      const auto [neighbors, strangers] = companies[parent];
      if (strangers > 0) by_share[static_cast<double>(strangers) / neighbors].push_back(parent);
    }
    Selection& selection = selections.emplace_back();
    for (auto& [share, bases] : by_share) {
      const double weight = share * bases.size();
      selection.strata.push_back({.bases = std::move(bases), .weight = weight});
    }
  }
  return selections;
}

}  // namespace ballast::resample
