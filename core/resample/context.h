#pragma once

#include <cstdint>

#include "core/io/source.h"
#include "core/resample/class_counts.h"
#include "core/resample/options.h"
#include "core/runtime/runtime.h"

namespace ballast::resample {

// The inputs that every step of making a plan shares. It owns none of them.
struct JobContext {
  ThreadPool& pool() const { return runtime.pool(); }

  const io::Source& source;
  const Options& options;
  const ClassCounts& class_counts;
  int64_t block_rows;  // See MemoryEstimate.
  Runtime& runtime;
  double reserved_bytes = 0;  // Of host memory, for all that is known so far.
};

}  // namespace ballast::resample
