#pragma once

#include <memory>

#include "kernels/opencl/queue.h"
#include "kernels/svm/algebra/algebra.h"

namespace ballast::kernels::opencl::svm {

// `queue` must outlive the result.
std::unique_ptr<Algebra> MakeAlgebra(Queue& queue);

}  // namespace ballast::kernels::opencl::svm
