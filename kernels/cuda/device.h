#pragma once

#include <memory>
#include <vector>

#include "absl/status/statusor.h"

#include "kernels/device.h"

namespace ballast::kernels::cuda {

// The NVIDIA GPUs that this process can use, or why there are none.
absl::StatusOr<std::vector<std::unique_ptr<Device>>> FindDevices(bool hide_memory_pools);

}  // namespace ballast::kernels::cuda
