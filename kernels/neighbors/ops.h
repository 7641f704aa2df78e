#pragma once

namespace ballast::kernels {

class NeighborOps {
 public:
  virtual ~NeighborOps() = default;
};

}  // namespace ballast::kernels
