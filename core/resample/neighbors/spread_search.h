// These do the work of kernels::FindNeighbors and kernels::MergeNeighbors. In a large search, they
// share the queries with the idle devices, by core/runtime/spread.h. The answer is the same.

#pragma once

#include "absl/status/statusor.h"

#include "kernels/device.h"
#include "kernels/neighbors/search.h"

namespace ballast::resample {

absl::StatusOr<kernels::NeighborTable> SpreadFindNeighbors(kernels::Context& context,
                                                           const kernels::Points& points,
                                                           const kernels::SearchOptions& options);

// After an error, the table is of no use.
absl::Status SpreadMergeNeighbors(kernels::Context& context, const kernels::Points& queries,
                                  const kernels::Points& references,
                                  const kernels::SearchOptions& options,
                                  kernels::NeighborTable& table);

}  // namespace ballast::resample
