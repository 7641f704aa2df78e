// This estimates what a job will hold and ask of a device, before the job holds anything.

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

struct MemoryEstimate {
  Estimate estimate;
  // The search among all of the source's rows takes this many at a time.
  int64_t block_rows = 0;
  double row_bytes = 0;  // What the estimate takes a row to hold.
  double width = 0;      // The numbers and codes that it takes a row's point to have.
};

// Reads the first rows of the source, and takes them as typical of the rest.
absl::StatusOr<MemoryEstimate> EstimateMemory(const io::Source& source, const Options& options,
                                              const ClassCounts& class_counts, Runtime& runtime);

// Returns a clause that tells the user how a job with these options could need less memory.
std::string MemoryAdvice(const Options& options);

}  // namespace ballast::resample
