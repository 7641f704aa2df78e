#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/statusor.h"

#include "core/io/source.h"
#include "core/resample/summary.h"
#include "core/undersample/plan.h"
#include "core/undersample/selection.h"

namespace ballast::undersample {

// Everything that the output is made from.
struct PlanParts {
  std::shared_ptr<const io::Source> source;
  int label_column = 0;
  Selection selection;
  // These two are as in Options.
  bool row_numbers_only = false;
  std::string row_number;
  resample::Summary summary;
};

// Returns the most memory that a plan takes to remember which of that many rows it keeps. It has a
// bound that does not depend on the rows.
int64_t WindowBytes(int64_t rows);

// Returns the plan that owns these parts. It goes through the selection's windows once, to count
// the rows that each keeps.
absl::StatusOr<std::shared_ptr<const Plan>> AssemblePlan(PlanParts parts, const Progress& progress);

}  // namespace ballast::undersample
