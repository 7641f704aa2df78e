#pragma once

#include "absl/status/status.h"

#include "core/resample/context.h"
#include "core/table/features/feature_encoder.h"
#include "core/table/rows.h"

namespace ballast::resample {

// A column that is constant among the parents cannot be scaled by them. This scans the source, and
// scales each such column by the spread of all labelled rows. `fitted` must have been fitted on
// `parents` with that `scaling`.
absl::Status ScaleConstantColumns(const JobContext& job, const table::Rows& parents,
                                  table::Scaling scaling, table::FittedEncoding& fitted);

}  // namespace ballast::resample
