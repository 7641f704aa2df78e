#include "kernels/cuda/device.h"

#include <cuda_runtime_api.h>

#include <string_view>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"

#include "base/status_macros.h"
#include "kernels/basic_context.h"
#include "kernels/cuda/neighbors/ops.h"
#include "kernels/cuda/stream.h"
#include "kernels/cuda/svm/ops.h"

namespace ballast::kernels::cuda {
namespace {

constexpr int kOldestArchitecture = 75;  // Turing, where CUDA 13 starts.

class CudaContext final : public BasicContext {
 public:
  CudaContext(const DeviceInfo& device, std::unique_ptr<Stream> stream)
      : BasicContext(device, stream->budget(), stream->pool()), stream_(std::move(stream)) {}

  NeighborOps& neighbors() override { return *neighbors_; }
  SvmOps& svm() override { return *svm_; }

 private:
  std::unique_ptr<Stream> stream_;
  std::unique_ptr<NeighborOps> neighbors_ = MakeNeighborOps(*stream_);
  std::unique_ptr<SvmOps> svm_ = MakeSvmOps(*stream_);
};

class CudaDevice final : public Device {
 public:
  CudaDevice(int ordinal, const cudaDeviceProp& properties)
      : gpu_(ordinal, properties),
        info_{.backend = Backend::kCuda,
              .id = absl::StrCat("cuda:", ordinal),
              .name = properties.name,
              .uuid = absl::BytesToHexString({properties.uuid.bytes, sizeof properties.uuid.bytes}),
              .memory_bytes = static_cast<int64_t>(properties.totalGlobalMem),
              .compute_units = properties.multiProcessorCount,
              .is_gpu = true,
              .is_integrated = properties.integrated != 0} {}

  const DeviceInfo& info() const override { return info_; }
  absl::StatusOr<int64_t> UsableMemory() override { return gpu_.UsableMemory(); }

  absl::StatusOr<std::unique_ptr<Context>> CreateContext(int64_t memory_budget,
                                                         ThreadPool& pool) override {
    ASSIGN_OR_RETURN(std::unique_ptr<Stream> stream, Stream::Create(gpu_, memory_budget, pool));
    return std::make_unique<CudaContext>(info_, std::move(stream));
  }

 private:
  Gpu gpu_;
  DeviceInfo info_;
};

}  // namespace

absl::StatusOr<std::vector<std::unique_ptr<Device>>> FindDevices(bool hide_memory_pools) {
  int driver = 0;
  if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0) {
    return absl::NotFoundError("no NVIDIA driver is installed");
  }
  int count = 0;
  const cudaError_t error = cudaGetDeviceCount(&count);
  if (error == cudaErrorInsufficientDriver) {
    return absl::NotFoundError("the NVIDIA driver is too old: CUDA 13 needs version 580 or later");
  }
  if (error != cudaSuccess) return absl::NotFoundError(cudaGetErrorString(error));

  std::vector<std::unique_ptr<Device>> devices;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    cudaDeviceProp properties;
    RETURN_IF_ERROR(Check(cudaGetDeviceProperties(&properties, ordinal)));
    if (hide_memory_pools) properties.memoryPoolsSupported = 0;
    if (10 * properties.major + properties.minor >= kOldestArchitecture) {
      devices.push_back(std::make_unique<CudaDevice>(ordinal, properties));
    }
  }
  if (devices.empty()) return absl::NotFoundError("no GPU has compute capability 7.5 or later");
  return devices;
}

}  // namespace ballast::kernels::cuda
