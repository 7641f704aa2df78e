#pragma once

#include <memory>

#include "kernels/cuda/stream.h"
#include "kernels/neighbors/ops.h"

namespace ballast::kernels::cuda {

std::unique_ptr<NeighborOps> MakeNeighborOps(Stream& stream);

}  // namespace ballast::kernels::cuda
