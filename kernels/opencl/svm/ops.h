#pragma once

#include <memory>

#include "kernels/opencl/queue.h"
#include "kernels/svm/ops.h"

namespace ballast::kernels::opencl {

std::unique_ptr<SvmOps> MakeSvmOps(Queue& queue);

}  // namespace ballast::kernels::opencl
