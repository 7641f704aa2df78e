#pragma once

#include <cstdint>

#include "core/io/source.h"
#include "core/oversample/census.h"
#include "core/oversample/options.h"
#include "core/runtime/runtime.h"

namespace ballast::oversample {

// What every step of making a plan works from.
struct Job {
  ThreadPool& pool() const { return runtime.pool(); }

  const io::Source& source;
  const Options& options;
  const Census& census;
  int64_t block_rows;  // See Footprint.
  Runtime& runtime;
  double reserved_bytes = 0;  // Of host memory, for all that is known so far.
};

}  // namespace ballast::oversample
