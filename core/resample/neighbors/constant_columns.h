#pragma once

#include "absl/status/status.h"

#include "core/resample/context.h"
#include "core/table/features/feature_encoder.h"
#include "core/table/rows.h"

namespace ballast::resample {

// The parents give no scale to a column in which they are all the same. This gives each such column
// that of all labelled rows, for which it scans the source. `fitted` was fitted on `parents`
// with that `scaling`.
absl::Status ScaleFlatColumns(const Job& job, const table::Rows& parents, table::Scaling scaling,
                              table::Fitted& fitted);

}  // namespace ballast::resample
