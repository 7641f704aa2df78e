// How much work a device is given at once, so that a job can stop soon after it is told to.

#pragma once

#include <limits>

#include "kernels/device.h"
#include "kernels/matrix.h"
#include "kernels/svm/rows.h"

namespace ballast::svm {

// The cost of the kernel function itself, in multiply-adds.
inline constexpr double kOperationsPerValue = 16;

// Returns about how many kernel values of these rows the device computes in a fifth of a second.
// The CPU's back end can stop in the middle of an operation, so it has no limit.
inline double KernelValuesAtOnce(const kernels::DeviceInfo& device, const kernels::SvmRows& rows,
                                 kernels::Precision precision) {
  constexpr double kGpuOperations = 5e10;  // These two are for each compute unit.
  constexpr double kOtherOperations = 5e8;
  constexpr double kGpuFloat64Cost = 16;
  if (device.backend == kernels::Backend::kCpu) return std::numeric_limits<double>::infinity();
  const bool sparse = rows.must_stay_sparse();
  const double row_length = sparse ? 1.0 * rows.nonzeros() / rows.rows() : rows.columns();
  const bool wide = sparse || precision == kernels::Precision::kFloat64;
  const double operations =
      device.is_gpu ? kGpuOperations / (wide ? kGpuFloat64Cost : 1) : kOtherOperations;
  return operations * device.compute_units / (kOperationsPerValue + row_length);
}

}  // namespace ballast::svm
