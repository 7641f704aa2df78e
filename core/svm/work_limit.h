// How much work a device is given at once, so that a job can stop soon after it is told to.

#pragma once

#include <span>

#include "absl/status/status.h"

#include "base/progress.h"
#include "kernels/device.h"
#include "kernels/launch_size.h"
#include "kernels/matrix.h"
#include "kernels/svm/ops.h"
#include "kernels/svm/rows.h"

namespace ballast::svm {

// The cost of the kernel function itself, in multiply-adds.
inline constexpr double kOperationsPerValue = 16;

// Returns about how many kernel values of these rows a fast device of this kind computes in a fifth
// of a second. The CPU's back end can stop in the middle of an operation, so it has no limit.
double KernelValuesAtOnce(const kernels::DeviceInfo& device, const kernels::SvmRows& rows,
                          kernels::Precision precision);

// Does what ResidentRows::Evaluate does, for as many targets at a time as the device's measured
// speed allows. `values` counts kernel values.
absl::Status EvaluateInLaunches(kernels::ResidentRows& rows, const kernels::Expansion& expansion,
                                std::span<double> sums, const Progress& stop,
                                kernels::LaunchSize& values);

}  // namespace ballast::svm
