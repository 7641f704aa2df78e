// What a job will hold and ask of a device, judged before it holds anything.

#pragma once

#include <cstdint>

#include "absl/status/statusor.h"

#include "core/io/source.h"
#include "core/oversample/census.h"
#include "core/oversample/options.h"
#include "core/oversample/plan.h"

namespace ballast::oversample {

struct Footprint {
  Estimate estimate;
  // How many rows to search among at once when all of the source's are streamed past the parents.
  int64_t block_rows = 0;
};

// Reads the first rows of the source, for their size.
absl::StatusOr<Footprint> MeasureFootprint(const io::Source& source, const Options& options,
                                           const Census& census, Runtime& runtime);

// ResourceExhausted, saying what would need less, unless the job fits.
absl::Status CheckFits(const Estimate& estimate, const Options& options, int64_t memory_limit);

}  // namespace ballast::oversample
