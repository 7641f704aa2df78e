#pragma once

#include <memory>

#include "kernels/device.h"
#include "kernels/neighbors/ops.h"

namespace ballast::kernels::cpu {

inline std::unique_ptr<NeighborOps> MakeNeighborOps(Context&) {
  return std::make_unique<NeighborOps>();
}

}  // namespace ballast::kernels::cpu
