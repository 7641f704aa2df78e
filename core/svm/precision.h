// Which arithmetic a machine needs. docs/svm.md derives the estimates.
//
// Rounded kernel values disturb a decision value by about their own error times the Euclidean
// length of the coefficients. That disturbance is called the noise here.

#pragma once

#include "absl/status/statusor.h"

#include "kernels/matrix.h"
#include "kernels/svm/kernel_function.h"
#include "kernels/svm/rows.h"

namespace ballast::svm {

// InvalidArgument unless the numbers that the kernel's kind uses are as KernelFunction asks.
absl::Status CheckKernel(const kernels::KernelFunction& kernel);

// kFloat32 if its noise stays within `noise_limit` for coefficients up to that `length`, and no
// number nears the ends of its range. OutOfRange if sums could overflow even in float64.
absl::StatusOr<kernels::Precision> ChoosePrecision(const kernels::SvmRows& rows,
                                                   const kernels::KernelFunction& kernel,
                                                   double length, double noise_limit);

// OutOfRange if coefficients of that `length` have more noise than the limit even in float64.
absl::Status CheckNoise(const kernels::SvmRows& rows, const kernels::KernelFunction& kernel,
                        double length, double noise_limit);

}  // namespace ballast::svm
