#pragma once

#include <memory>
#include <vector>

#include "absl/status/statusor.h"

#include "core/resample/context.h"
#include "core/resample/generate/domains.h"
#include "core/resample/generate/sampling_table.h"
#include "core/resample/parents.h"
#include "core/table/rows.h"

namespace ballast::resample {

// How the classes grow.
struct Growth {
  Recipe recipe;  // Has a brood for each growing class.
  // The rows that the recipe numbers: the parents, then any other rows that a base may step toward.
  table::Rows rows;
  // Of those rows' numeric features. Null if new rows are copies, or may hold any values.
  std::shared_ptr<const Domains> domains;
  // For each growing class, as in ClassSummary.
  std::vector<Method> methods;
  std::vector<int> k;
};

// Runs the job's method: picks the bases and finds their neighbours. Warns of each class for which
// it does other than it was asked. InvalidArgument if it needs distances and there is no feature.
absl::StatusOr<Growth> Grow(const Job& job, const Parents& parents);

}  // namespace ballast::resample
