#pragma once

#include <vector>

#include "absl/status/statusor.h"

#include "core/resample/context.h"
#include "core/resample/generate/sampling_table.h"
#include "core/resample/parents.h"

namespace ballast::resample {

// Measures SMOGN's safe distance for each parent that `is_base`. That is half the median of its
// distances to the rows of its class, itself included, or to a sample of them if there are many.
// Its noise is that distance, but at most `most_noise`. The work is done on the host.
absl::StatusOr<SafeDistances> MeasureSafeDistances(const JobContext& job, const Parents& parents,
                                                   const NeighborLists& neighbors,
                                                   const std::vector<bool>& is_base,
                                                   double most_noise);

}  // namespace ballast::resample
