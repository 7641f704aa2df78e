#pragma once

#include <memory>

#include "kernels/cuda/stream.h"
#include "kernels/svm/ops.h"

namespace ballast::kernels::cuda {

std::unique_ptr<SvmOps> MakeSvmOps(Stream& stream);

}  // namespace ballast::kernels::cuda
