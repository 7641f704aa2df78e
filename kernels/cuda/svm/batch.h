#pragma once

#include <cstdint>
#include <memory>

#include "kernels/cuda/stream.h"
#include "kernels/cuda/svm/launch.h"
#include "kernels/svm/ops.h"

namespace ballast::kernels::cuda::svm {

// What StartBatch allocates; `rows` is left 0.
SvmFootprint BatchFootprint(Layout layout, int64_t largest_problem);

absl::StatusOr<std::unique_ptr<DualBatch>> StartBatch(Stream& stream, const DeviceRows& rows,
                                                      const DualProblems& problems);

}  // namespace ballast::kernels::cuda::svm
