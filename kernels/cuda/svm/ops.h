#pragma once

#include <memory>

#include "kernels/cuda/stream.h"
#include "kernels/svm/ops.h"

namespace ballast::kernels::cuda {

inline std::unique_ptr<SvmOps> MakeSvmOps(Stream&) { return std::make_unique<SvmOps>(); }

}  // namespace ballast::kernels::cuda
