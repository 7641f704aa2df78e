// The methods differ in which rows they start from. Each function returns a selection for each
// growing class, in order.

#pragma once

#include <span>
#include <vector>

#include "absl/status/statusor.h"

#include "core/resample/context.h"
#include "core/resample/generate/sampling_table.h"
#include "core/resample/neighbors/cross_class_neighbors.h"
#include "core/resample/parents.h"

namespace ballast::resample {

struct Selection {
  // Empty if no row is eligible. Otherwise, each has bases, and some have weight.
  std::vector<Stratum> strata;
  // If set, a base's neighbours are in its own stratum rather than anywhere in its class.
  bool confined = false;
};

// The rows in danger: at least half of their company are strangers, but not all.
std::vector<Selection> SelectBorderline(const Parents& parents, std::span<const Company> companies);

// Each row in proportion to the strangers in its company.
std::vector<Selection> SelectAdasyn(const Parents& parents, std::span<const Company> companies);

// The support vectors whose company is not all strangers. Those not in danger step outward.
absl::StatusOr<std::vector<Selection>> SelectSupportVectors(const Job& job, const Parents& parents,
                                                            std::span<const Company> companies);

// The clusters that a class dominates, each in proportion to its sparsity.
absl::StatusOr<std::vector<Selection>> SelectClusters(const Job& job, const Parents& parents);

}  // namespace ballast::resample
