#pragma once

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

namespace ballast {

// Memory that is backed by huge pages when it is large. Throws std::bad_alloc.
void* AllocateBuffer(size_t bytes);
void FreeBuffer(void* memory) noexcept;

// NOLINTBEGIN(readability-identifier-naming): the standard names an allocator's members.
template <typename T>
struct BufferAllocator {
  using value_type = T;

  BufferAllocator() = default;
  template <typename U>
  explicit BufferAllocator(const BufferAllocator<U>& /*other*/) {}

  T* allocate(size_t count) { return static_cast<T*>(AllocateBuffer(count * sizeof(T))); }
  void deallocate(T* memory, size_t /*count*/) noexcept { FreeBuffer(memory); }
  void construct(T* at) { ::new (static_cast<void*>(at)) T; }

  bool operator==(const BufferAllocator&) const = default;
};
// NOLINTEND(readability-identifier-naming)

// A vector whose new elements are left uninitialised, so that the threads which fill a large one
// share its page faults. The data is aligned to a cache line.
template <typename T>
using Buffer = std::vector<T, BufferAllocator<T>>;

}  // namespace ballast
