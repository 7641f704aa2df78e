#pragma once

#include <map>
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
  // The reason, by id, for each of those devices that lacks something which the kernels need.
  std::map<std::string, std::string> unusable;
};

// Makes devices work as those that lack a feature must, so that tests can cover them.
struct HiddenFeatures {
  bool opencl_float64 = false;
  bool cuda_memory_pools = false;
};

// Finds the devices of every back end. Works with no GPU, driver or vendor library. May set
// an environment variable for the OpenCL loader, so call it before starting other threads.
Inventory DiscoverDevices(const HiddenFeatures& hidden = {});

}  // namespace ballast::kernels
