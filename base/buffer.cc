#include "base/buffer.h"

#include <sys/mman.h>

#include <cstdlib>
#include <new>

#include "base/arithmetic.h"

namespace ballast {

void* AllocateBuffer(size_t bytes) {
  constexpr size_t kCacheLine = 64;
  constexpr size_t kHugePage = 2 * kMiB;
  const bool huge = bytes >= kHugePage;
  void* memory = nullptr;
  if (posix_memalign(&memory, huge ? kHugePage : kCacheLine, bytes) != 0) throw std::bad_alloc();
  if (huge) madvise(memory, bytes, MADV_HUGEPAGE);  // Only a hint.
  return memory;
}

void FreeBuffer(void* memory) noexcept { std::free(memory); }

}  // namespace ballast
