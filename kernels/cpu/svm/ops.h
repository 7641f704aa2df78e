#pragma once

#include <memory>

#include "kernels/device.h"
#include "kernels/svm/ops.h"

namespace ballast::kernels::cpu {

inline std::unique_ptr<SvmOps> MakeSvmOps(Context&) { return std::make_unique<SvmOps>(); }

}  // namespace ballast::kernels::cpu
