#include "server/jobs/free_memory.h"

#include <malloc.h>

#include <cstdlib>
#include <mutex>

#include "arrow/memory_pool.h"

#include "base/arithmetic.h"

namespace ballast::server {
namespace {

// The most that glibc raises its own thresholds to. Setting either stops it from doing so.
constexpr int kMmapThreshold = 32 * kMiB;
constexpr int kTrimThreshold = 2 * kMmapThreshold;
constexpr size_t kBytesThatShrinkAnArena = 64 * kKiB;

}  // namespace

void LimitArenas(int pool_threads) {
  mallopt(M_ARENA_MAX, pool_threads + 1);  // NOLINT(concurrency-mt-unsafe): no thread has started.
}

void ReturnFreeMemory() {
  arrow::default_memory_pool()->ReleaseUnused();
  malloc_trim(0);
}

void ReturnThreadsFreeMemory() {
  arrow::default_memory_pool()->ReleaseUnused();
  // malloc_trim leaves the end of a thread's arena alone. That shrinks only when a large block is
  // freed there, and only if it is beyond the threshold.
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  // NOLINTBEGIN(concurrency-mt-unsafe): glibc itself moves these thresholds while other threads
  // read them. One that sees the passing 0 only trims early.
  mallopt(M_MMAP_THRESHOLD, kMmapThreshold);
  mallopt(M_TRIM_THRESHOLD, 0);
  void* volatile block = std::malloc(kBytesThatShrinkAnArena);
  std::free(block);
  mallopt(M_TRIM_THRESHOLD, kTrimThreshold);
  // NOLINTEND(concurrency-mt-unsafe)
}

}  // namespace ballast::server
