// Which arithmetic a machine needs. docs/internals/svm.md derives the estimates.
//
// Rounded kernel values disturb a decision value by about their own error times the Euclidean
// length of the coefficients. That disturbance is called the noise here.

#pragma once

#include "absl/status/statusor.h"

#include "kernels/device.h"
#include "kernels/matrix.h"
#include "kernels/svm/kernel_function.h"
#include "kernels/svm/rows.h"

namespace ballast::svm {

// InvalidArgument unless the numbers that the kernel's kind uses are as KernelFunction asks.
absl::Status CheckKernel(const kernels::KernelFunction& kernel);

// The estimate of the noise is pessimistic, so it may exceed a solver's tolerance by this factor.
inline constexpr double kNoisePerTolerance = 10;

// The sizes of a problem's numbers, other than its kernel values.
struct Magnitudes {
  double length = 0;  // The most that the Euclidean length of the coefficients can be.
  double linear = 1;  // The largest linear term.
};

// For some rows and their room, on some device. kFloat64 stands for pairs of floats where the
// device has no more.
class Accuracy {
 public:
  // `rows` must outlive this.
  Accuracy(const kernels::SvmRows& rows, const kernels::DeviceInfo& device)
      : rows_(rows), has_float64_(device.has_float64) {}

  // kFloat32 if its noise stays within `noise_limit`, and no number nears the ends of its range.
  // OutOfRange if sums could overflow even in kFloat64.
  absl::StatusOr<kernels::Precision> Choose(const kernels::KernelFunction& kernel,
                                            const Magnitudes& magnitudes, double noise_limit) const;

  // Does the same with the noise that a solver of that tolerance can bear.
  absl::StatusOr<kernels::Precision> ForTraining(const kernels::KernelFunction& kernel,
                                                 const Magnitudes& magnitudes,
                                                 double tolerance) const {
    return Choose(kernel, magnitudes, kNoisePerTolerance * tolerance);
  }

  // OutOfRange if coefficients of that `length` have more noise than the limit even in kFloat64.
  absl::Status CheckNoise(const kernels::KernelFunction& kernel, double length,
                          double noise_limit) const;

  // How far rounding may move a sum of about `level` between training and prediction, which may
  // differ in device and precision. What is only a pessimistic guess counts up to `most_guess`.
  double BoundaryError(const kernels::KernelFunction& kernel, double length, double level,
                       double most_guess) const;

  double LargestKernelValue(const kernels::KernelFunction& kernel) const;

 private:
  double Epsilon(kernels::Precision precision) const;
  double Noise(const kernels::KernelFunction& kernel, double length,
               kernels::Precision precision) const;

  const kernels::SvmRows& rows_;
  bool has_float64_;
};

}  // namespace ballast::svm
