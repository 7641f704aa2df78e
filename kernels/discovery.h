#pragma once

#include <memory>
#include <string>
#include <vector>

#include "kernels/device.h"

namespace ballast::kernels {

struct AbsentBackend {
  Backend backend = Backend::kCuda;
  std::string reason;  // Such as "no NVIDIA driver is installed".
};

struct Inventory {
  // The CPU first, which is always there, then CUDA's devices and OpenCL's.
  std::vector<std::unique_ptr<Device>> devices;
  std::vector<AbsentBackend> absent;
};

// Finds the devices of every back end. Works with no GPU, driver or vendor library. May set
// an environment variable for the OpenCL loader, so call it before starting other threads.
// With `hide_opencl_float64`, every OpenCL device works as one without float64 must.
Inventory DiscoverDevices(bool hide_opencl_float64 = false);

}  // namespace ballast::kernels
