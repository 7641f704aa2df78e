#pragma once

#include <memory>
#include <vector>

#include "absl/status/statusor.h"

#include "kernels/device.h"

namespace ballast::kernels::opencl {

// The devices of every OpenCL platform, GPUs first, or why there are none. Calls StartLoader.
absl::StatusOr<std::vector<std::unique_ptr<Device>>> FindDevices(bool hide_float64);

}  // namespace ballast::kernels::opencl
