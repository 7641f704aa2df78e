#pragma once

#include <memory>

#include "kernels/cuda/stream.h"
#include "kernels/neighbors/ops.h"

namespace ballast::kernels::cuda {

inline std::unique_ptr<NeighborOps> MakeNeighborOps(Stream&) { return nullptr; }

}  // namespace ballast::kernels::cuda
