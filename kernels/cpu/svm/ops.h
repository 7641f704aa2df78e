#pragma once

#include <memory>

#include "kernels/device.h"
#include "kernels/svm/ops.h"

namespace ballast::kernels::cpu {

std::unique_ptr<SvmOps> MakeSvmOps(Context& context);

}  // namespace ballast::kernels::cpu
