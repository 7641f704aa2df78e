#pragma once

#include <cuda_runtime_api.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <source_location>
#include <vector>

#include "absl/status/statusor.h"

#include "base/arithmetic.h"

namespace ballast::kernels::cuda {

// A CUDA error as a status, with the codes that kernels/device.h promises.
absl::Status Check(cudaError_t error, std::source_location where = std::source_location::current());

// What the streams of one GPU share. Allocating device or pinned memory takes milliseconds, so both
// are kept from job to job. Thread-safe.
class Gpu {
 public:
  struct FreePinned {
    void operator()(char* memory) const { cudaFreeHost(memory); }
  };
  using Pinned = std::unique_ptr<char, FreePinned>;
  static constexpr int64_t kPinnedBytes = 32 * kMiB;

  Gpu(int ordinal, const cudaDeviceProp& properties) : ordinal_(ordinal), properties_(properties) {}
  ~Gpu();

  const cudaDeviceProp& properties() const { return properties_; }
  // Makes this the calling thread's GPU.
  absl::Status Select() const { return Check(cudaSetDevice(ordinal_)); }

  // As in kernels::Device.
  absl::StatusOr<int64_t> UsableMemory();

  // These two take effect in the stream's order. A GPU without memory pools, such as a vGPU without
  // unified memory, waits for all its work instead.
  absl::StatusOr<void*> Allocate(int64_t bytes, cudaStream_t stream);
  void Free(void* memory, int64_t bytes, cudaStream_t stream);

  // kPinnedBytes of host memory that the GPU reaches directly.
  absl::StatusOr<Pinned> TakePinned();
  void ReturnPinned(Pinned memory);

 private:
  absl::StatusOr<cudaMemPool_t> MemoryPool();

  const int ordinal_;
  const cudaDeviceProp properties_;
  std::atomic<int64_t> unpooled_bytes_ = 0;
  std::mutex mutex_;
  cudaMemPool_t memory_pool_ = nullptr;  // Guarded by mutex_.
  std::vector<Pinned> spare_pinned_;     // Guarded by mutex_.
};

}  // namespace ballast::kernels::cuda
