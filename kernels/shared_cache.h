#pragma once

#include <cstdint>

namespace ballast::kernels {

// Call this on bytes that the thread has just written for a transfer. A GPU reads them from the
// processor's shared cache about three times as fast as from that of the core which wrote them. A
// processor without this instruction ignores it.
inline void MoveToSharedCache([[maybe_unused]] const char* first, [[maybe_unused]] int64_t bytes) {
#ifdef __x86_64__
  constexpr int64_t kCacheLine = 64;
  for (int64_t at = 0; at < bytes; at += kCacheLine) asm volatile("cldemote %0" ::"m"(first[at]));
#endif
}

}  // namespace ballast::kernels
