#pragma once

#include <memory>

#include "kernels/device.h"
#include "kernels/neighbors/ops.h"

namespace ballast::kernels::cpu {

std::unique_ptr<NeighborOps> MakeNeighborOps(Context& context);

}  // namespace ballast::kernels::cpu
