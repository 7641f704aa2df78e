#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"

#include "core/resample/context.h"
#include "core/resample/neighbors/point_set.h"
#include "core/resample/parents.h"

namespace ballast::resample {

// The labelled rows that have the same point and group as some row, counting that row too.
struct Copies {
  int64_t rows = 0;
  int64_t of_its_class = 0;
};

// Scans the source, and counts the copies of each of the `wanted` parents.
absl::StatusOr<std::vector<Copies>> CountCopies(const JobContext& job, const Parents& parents,
                                                const Members& wanted);

}  // namespace ballast::resample
