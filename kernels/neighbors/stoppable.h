#pragma once

#include <algorithm>
#include <cstdint>

#include "absl/status/status.h"

#include "base/arithmetic.h"
#include "base/progress.h"
#include "base/status_macros.h"
#include "base/thread_pool.h"

namespace ballast::kernels {

// Works like ThreadPool::ForRanges, for the host's work while a device is leased. It reports no
// advance, but returns the error as soon as `progress` gives one.
template <typename Task>
absl::Status ForRangesUntilStopped(ThreadPool& pool, int64_t count, int64_t grain,
                                   const Progress& progress, const Task& task) {
  return pool.ForEach(CeilDiv(count, grain), [&](int64_t range) {
    RETURN_IF_ERROR(progress.Report(0));
    task(range * grain, std::min(count, (range + 1) * grain));
    return absl::OkStatus();
  });
}

}  // namespace ballast::kernels
