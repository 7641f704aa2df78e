#pragma once

#include <memory>

#include "kernels/neighbors/ops.h"
#include "kernels/opencl/queue.h"

namespace ballast::kernels::opencl {

std::unique_ptr<NeighborOps> MakeNeighborOps(Queue& queue);

}  // namespace ballast::kernels::opencl
