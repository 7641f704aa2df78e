// What a job will hold and ask of a device, judged before it holds anything.

#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

#include "core/io/source.h"
#include "core/resample/class_counts.h"
#include "core/resample/options.h"
#include "core/resample/plan.h"

namespace ballast::resample {

struct Footprint {
  Estimate estimate;
  // How many rows to search among at once when all of the source's are streamed past the parents.
  int64_t block_rows = 0;
  double row_bytes = 0;  // What the estimate takes a row to hold.
};

// Reads the first rows of the source, for their size.
absl::StatusOr<Footprint> MeasureFootprint(const io::Source& source, const Options& options,
                                           const Census& census, Runtime& runtime);

// What a job with these options could do to need less memory.
std::string Advice(const Options& options);

// Waits until the job may hold `bytes` in all. If it never can, this is ResourceExhausted, with the
// size and the advice.
absl::Status Reserve(double bytes, std::string_view advice, Runtime& runtime);

}  // namespace ballast::resample
