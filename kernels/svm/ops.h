#pragma once

namespace ballast::kernels {

class SvmOps {
 public:
  virtual ~SvmOps() = default;
};

}  // namespace ballast::kernels
