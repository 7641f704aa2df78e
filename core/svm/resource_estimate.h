// The parts that solvers and prediction make their demands on a device from. They need no device,
// so each is an upper bound.

#pragma once

#include <cstdint>
#include <span>

#include "core/runtime/runtime.h"
#include "kernels/device.h"
#include "kernels/matrix.h"
#include "kernels/svm/kernel_function.h"

namespace ballast::svm {

// Returns about how many multiply-adds one kernel value of these rows takes.
double OperationsPerKernelValue(const kernels::MatrixView& rows);

// Returns roughly how long the device takes for a demand, if about half of the rows become support
// vectors.
double ExpectedSeconds(const kernels::DeviceInfo& device, const DeviceDemand& demand);

// Returns the most values that one row stores.
int64_t LongestRow(const kernels::MatrixView& rows);

// Returns a demand for the memory that the stacked `parts` take as kernels::ResidentRows, in
// float64, and for `other_bytes` on any back end.
DeviceDemand ResidentDemand(kernels::KernelKind kind, std::span<const kernels::MatrixView> parts,
                            int64_t other_bytes);

}  // namespace ballast::svm
