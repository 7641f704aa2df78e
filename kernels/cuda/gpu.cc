#include "kernels/cuda/gpu.h"

#include <filesystem>
#include <utility>

#include "absl/strings/str_cat.h"

#include "base/status_macros.h"

namespace ballast::kernels::cuda {
namespace {

// Returns why the GPU does not admit this process at present, or null if the error says something
// else. The GPU has not failed, so a later job may try it again.
const char* WhyUnavailable(cudaError_t error) {
  switch (error) {
    case cudaErrorDevicesUnavailable:  // From cudaSetDevice, in both of those compute modes.
    case cudaErrorDeviceAlreadyInUse:
      return "another process is using the GPU in exclusive mode, or its compute mode prohibits "
             "use";
    case cudaErrorMpsConnectionFailed:
    case cudaErrorMpsServerNotReady:
    case cudaErrorMpsMaxClientsReached:
    case cudaErrorMpsMaxConnectionsReached:
      return "the MPS server that shares the GPU does not admit another client";
    case cudaErrorDeviceNotLicensed:
      return "the virtual GPU has no licence";
    case cudaErrorSystemNotReady:
      return "a service that NVIDIA's driver needs is not running";
    default:
      return nullptr;
  }
}

// A failed GPU answers every call with its error. If the thread has selected no GPU, this call
// opens the first, which may be busy or full without having failed.
bool HasFailed() {
  const cudaError_t error = cudaFree(nullptr);
  cudaGetLastError();
  return error != cudaSuccess && error != cudaErrorMemoryAllocation &&
         WhyUnavailable(error) == nullptr;
}

}  // namespace

absl::Status Check(cudaError_t error, std::source_location where) {
  if (error == cudaSuccess) return absl::OkStatus();
  cudaGetLastError();  // Clears the error, unless it is one that stays with the process.
  const std::string message = absl::StrCat(
      "CUDA: ", cudaGetErrorString(error), " (",
      std::filesystem::path(where.file_name()).filename().string(), ":", where.line(), ")");
  if (error == cudaErrorMemoryAllocation) return absl::ResourceExhaustedError(message);
  if (const char* reason = WhyUnavailable(error)) {
    return absl::FailedPreconditionError(absl::StrCat(reason, " (", cudaGetErrorName(error), ")"));
  }
  return HasFailed() ? absl::DataLossError(message) : absl::InternalError(message);
}

Gpu::~Gpu() {
  if (memory_pool_ != nullptr) cudaMemPoolDestroy(memory_pool_);
}

absl::StatusOr<cudaMemPool_t> Gpu::MemoryPool() {
  const std::lock_guard lock(mutex_);
  if (memory_pool_ == nullptr) {
    cudaMemPoolProps pool = {};
    pool.allocType = cudaMemAllocationTypePinned;
    pool.location = {.type = cudaMemLocationTypeDevice, .id = ordinal_};
    RETURN_IF_ERROR(Check(cudaMemPoolCreate(&memory_pool_, &pool)));
    // The rest goes back to the driver, for other processes.
    uint64_t kept_bytes = properties_.totalGlobalMem / 4;
    RETURN_IF_ERROR(
        Check(cudaMemPoolSetAttribute(memory_pool_, cudaMemPoolAttrReleaseThreshold, &kept_bytes)));
  }
  return memory_pool_;
}

absl::StatusOr<int64_t> Gpu::UsableMemory() {
  RETURN_IF_ERROR(Select());
  size_t free = 0;
  size_t total = 0;
  RETURN_IF_ERROR(Check(cudaMemGetInfo(&free, &total)));
  if (properties_.memoryPoolsSupported == 0) return free + unpooled_bytes_;
  ASSIGN_OR_RETURN(cudaMemPool_t pool, MemoryPool());
  uint64_t pooled = 0;
  RETURN_IF_ERROR(Check(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReservedMemCurrent, &pooled)));
  return free + pooled;
}

absl::StatusOr<void*> Gpu::Allocate(int64_t bytes, cudaStream_t stream) {
  void* memory = nullptr;
  if (properties_.memoryPoolsSupported == 0) {
    RETURN_IF_ERROR(Check(cudaMalloc(&memory, bytes)));
    unpooled_bytes_ += bytes;
    return memory;
  }
  ASSIGN_OR_RETURN(cudaMemPool_t pool, MemoryPool());
  RETURN_IF_ERROR(Check(cudaMallocFromPoolAsync(&memory, bytes, pool, stream)));
  return memory;
}

void Gpu::Free(void* memory, int64_t bytes, cudaStream_t stream) {
  if (properties_.memoryPoolsSupported != 0) {
    cudaFreeAsync(memory, stream);
    return;
  }
  cudaStreamSynchronize(stream);
  cudaFree(memory);
  unpooled_bytes_ -= bytes;
}

absl::StatusOr<Gpu::Pinned> Gpu::TakePinned() {
  const std::lock_guard lock(mutex_);
  if (spare_pinned_.empty()) {
    void* memory = nullptr;
    RETURN_IF_ERROR(Check(cudaHostAlloc(&memory, kPinnedBytes, cudaHostAllocDefault)));
    return Pinned(static_cast<char*>(memory));
  }
  Pinned memory = std::move(spare_pinned_.back());
  spare_pinned_.pop_back();
  return memory;
}

void Gpu::ReturnPinned(Pinned memory) {
  const std::lock_guard lock(mutex_);
  spare_pinned_.push_back(std::move(memory));
}

}  // namespace ballast::kernels::cuda
