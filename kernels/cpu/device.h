#pragma once

#include <memory>

#include "kernels/device.h"

namespace ballast::kernels::cpu {

// The host's processors. A context computes on the threads of its pool.
std::unique_ptr<Device> MakeDevice();

}  // namespace ballast::kernels::cpu
