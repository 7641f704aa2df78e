#pragma once

#include <memory>

#include "kernels/cuda/stream.h"
#include "kernels/svm/algebra/algebra.h"

namespace ballast::kernels::cuda::svm {

// `stream` must outlive the result.
std::unique_ptr<Algebra> MakeAlgebra(Stream& stream);

}  // namespace ballast::kernels::cuda::svm
