#pragma once

#include <cuda_runtime_api.h>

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

  absl::StatusOr<cudaMemPool_t> MemoryPool();
  // kPinnedBytes of host memory that the GPU reaches directly.
  absl::StatusOr<Pinned> TakePinned();
  void ReturnPinned(Pinned memory);

 private:
  const int ordinal_;
  const cudaDeviceProp properties_;
  std::mutex mutex_;
  cudaMemPool_t memory_pool_ = nullptr;  // Guarded by mutex_.
  std::vector<Pinned> spare_pinned_;     // Guarded by mutex_.
};

}  // namespace ballast::kernels::cuda
