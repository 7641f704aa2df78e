#pragma once

#include <memory>
#include <vector>

#include "absl/status/statusor.h"

#include "kernels/device.h"

namespace ballast::kernels::opencl {

// The devices of every OpenCL platform, GPUs first, or why there are none. Calls StartLoader.
absl::StatusOr<std::vector<std::unique_ptr<Device>>> FindDevices(bool hide_float64);

// Returns what an OpenCL device lacks that the kernels need, without starting it. The devices of
// other back ends pass.
absl::Status CheckLimits(const Device& device);

}  // namespace ballast::kernels::opencl
