// The parts that solvers and prediction make their demands on a device from. They need no device,
// so each is an upper bound for every back end.

#pragma once

#include <cstdint>
#include <span>

#include "kernels/matrix.h"
#include "kernels/svm/kernel_function.h"

namespace ballast::svm {

// Returns about how many multiply-adds one kernel value of these rows takes.
double OperationsPerKernelValue(const kernels::MatrixView& rows);

// Returns the device memory that the stacked `parts` take as kernels::ResidentRows, in float64.
int64_t ResidentBytes(kernels::KernelKind kind, std::span<const kernels::MatrixView> parts);

}  // namespace ballast::svm
