#pragma once

#include <cstdint>
#include <memory>

#include "kernels/opencl/queue.h"
#include "kernels/opencl/svm/program.h"
#include "kernels/svm/ops.h"

namespace ballast::kernels::opencl::svm {

// What StartBatch allocates; `rows` is left 0.
SvmFootprint BatchFootprint(const Queue& queue, Layout layout, int64_t largest_problem);

absl::StatusOr<std::unique_ptr<DualBatch>> StartBatch(Queue& queue, const DeviceRows& rows,
                                                      const DualProblems& problems);

}  // namespace ballast::kernels::opencl::svm
