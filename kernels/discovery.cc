#include "kernels/discovery.h"

#include <utility>

#include "kernels/cpu/device.h"
#ifdef BALLAST_CUDA
#include "kernels/cuda/device.h"
#endif
#ifdef BALLAST_OPENCL
#include "kernels/opencl/device.h"
#endif

namespace ballast::kernels {
namespace {

using Devices = absl::StatusOr<std::vector<std::unique_ptr<Device>>>;

Devices CudaDevices([[maybe_unused]] bool hide_memory_pools) {
#ifdef BALLAST_CUDA
  return cuda::FindDevices(hide_memory_pools);
#else
  return absl::UnimplementedError("this build has no CUDA back end");
#endif
}

Devices OpenClDevices([[maybe_unused]] bool hide_float64) {
#ifdef BALLAST_OPENCL
  return opencl::FindDevices(hide_float64);
#else
  return absl::UnimplementedError("this build has no OpenCL back end");
#endif
}

void Add(Backend backend, Devices found, Inventory& inventory) {
  if (!found.ok()) {
    inventory.absent.push_back({backend, std::string(found.status().message())});
    return;
  }
  for (std::unique_ptr<Device>& device : *found) inventory.devices.push_back(std::move(device));
}

}  // namespace

Inventory DiscoverDevices(const HiddenFeatures& hidden) {
  Inventory inventory;
  inventory.devices.push_back(cpu::MakeDevice());
  Add(Backend::kCuda, CudaDevices(hidden.cuda_memory_pools), inventory);
  Add(Backend::kOpenCl, OpenClDevices(hidden.opencl_float64), inventory);
#ifdef BALLAST_OPENCL
  for (const std::unique_ptr<Device>& device : inventory.devices) {
    const absl::Status limits = opencl::CheckLimits(*device);
    if (!limits.ok()) inventory.unusable[device->info().id] = limits.message();
  }
#endif
  return inventory;
}

}  // namespace ballast::kernels
