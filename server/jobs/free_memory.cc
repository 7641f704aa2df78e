#include "server/jobs/free_memory.h"

#include <malloc.h>

#include <cstdlib>
#include <mutex>

#include "arrow/memory_pool.h"

#include "base/arithmetic.h"

namespace ballast::server {
namespace {

// The most that glibc raises its own threshold to. Setting a threshold stops it from doing so.
constexpr int kLargestMmapThreshold = 32 * kMiB;
// With the fastest settings, each thread keeps about this much memory that it has freed.
constexpr int64_t kFreeBytesPerThread = 64 * kMiB;
constexpr int kSmallMmapThreshold = 256 * kKiB;
constexpr size_t kBytesThatShrinkAnArena = 64 * kKiB;

// Blocks of this size go back to the system as they are freed. It is set before any thread starts.
int mmap_threshold = kLargestMmapThreshold;

}  // namespace

void ConfigureAllocators(int pool_threads, int64_t host_memory) {
  // NOLINTBEGIN(concurrency-mt-unsafe): no thread has started.
  // The pool's threads can then reach all of malloc's arenas, which gRPC's threads would multiply.
  mallopt(M_ARENA_MAX, pool_threads + 1);
  // No estimate counts freed memory, so it may be kept only if it is a small part of the limit.
  if (kFreeBytesPerThread * (pool_threads + 1) <= host_memory / 4) return;
  mmap_threshold = kSmallMmapThreshold;
  mallopt(M_MMAP_THRESHOLD, mmap_threshold);
  mallopt(M_TRIM_THRESHOLD, 2 * mmap_threshold);
  setenv("ARROW_DEFAULT_MEMORY_POOL", "system", /*replace=*/0);
  // NOLINTEND(concurrency-mt-unsafe)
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
  mallopt(M_MMAP_THRESHOLD, mmap_threshold);
  mallopt(M_TRIM_THRESHOLD, 0);
  void* volatile block = std::malloc(kBytesThatShrinkAnArena);
  std::free(block);
  mallopt(M_TRIM_THRESHOLD, 2 * mmap_threshold);
  // NOLINTEND(concurrency-mt-unsafe)
}

}  // namespace ballast::server
