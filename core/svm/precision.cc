#include "core/svm/precision.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "absl/strings/str_format.h"

namespace ballast::svm {
namespace {

using kernels::KernelFunction;
using kernels::KernelKind;
using kernels::Precision;
using kernels::SvmRows;

// Products of three numbers between this and its inverse are normal floats.
constexpr double kModerate = 1e12;
// Squares of sums of very many numbers up to this are finite doubles.
constexpr double kLargest = 1e140;
// Float32 may magnify its rounding this much in a kernel value, relative to the largest value.
constexpr double kMostMagnification = 32;
// Tensor cores round each column to a common grid, which more columns than this would swamp.
constexpr int64_t kMostSingleColumns = 1 << 20;

double LargestArgument(const KernelFunction& kernel, double radius) {
  return kernel.gamma * radius * radius + std::abs(kernel.coef0);
}

double LargestValue(const KernelFunction& kernel, double radius) {
  if (kernel.kind == KernelKind::kLinear) return radius * radius;
  if (kernel.kind != KernelKind::kPolynomial) return 1;
  return std::pow(LargestArgument(kernel, radius), kernel.degree);
}

// A kernel value's error, in units of the precision's epsilon times the largest value.
double Magnification(const KernelFunction& kernel, double radius, Precision precision) {
  switch (kernel.kind) {
    case KernelKind::kLinear:
    case KernelKind::kPrecomputed:
      return 1;
    case KernelKind::kPolynomial:
      return 1.0 + kernel.degree;
    case KernelKind::kRbf:  // Only float32 rounds the rows before it takes their differences.
      return precision == Precision::kFloat32 ? 1 + std::sqrt(kernel.gamma) * radius / 2 : 1;
    case KernelKind::kSigmoid:
      return 1 + LargestArgument(kernel, radius);
  }
  return 1;
}

double Noise(const KernelFunction& kernel, double radius, double length, Precision precision) {
  const double epsilon = precision == Precision::kFloat32 ? std::numeric_limits<float>::epsilon()
                                                          : std::numeric_limits<double>::epsilon();
  return epsilon * Magnification(kernel, radius, precision) * LargestValue(kernel, radius) * length;
}

bool IsModerate(double value) { return value == 0 || (value < kModerate && value > 1 / kModerate); }

}  // namespace

absl::Status CheckKernel(const KernelFunction& kernel) {
  if (kernel.kind == KernelKind::kLinear) return absl::OkStatus();
  if (!std::isfinite(kernel.gamma) || kernel.gamma < 0) {
    return absl::InvalidArgumentError(
        absl::StrFormat("gamma must be finite and not negative, but is %g", kernel.gamma));
  }
  if (kernel.kind != KernelKind::kRbf && !std::isfinite(kernel.coef0)) {
    return absl::InvalidArgumentError(
        absl::StrFormat("coef0 must be finite, but is %g", kernel.coef0));
  }
  if (kernel.kind == KernelKind::kPolynomial && kernel.degree < 0) {
    return absl::InvalidArgumentError(
        absl::StrFormat("the degree must not be negative, but is %d", kernel.degree));
  }
  return absl::OkStatus();
}

absl::StatusOr<Precision> ChoosePrecision(const SvmRows& rows, const KernelFunction& kernel,
                                          double length, double noise_limit) {
  const double radius = rows.radius();
  if (!(radius < kLargest)) {
    return absl::OutOfRangeError(
        "the features are so large that their products overflow: scale them");
  }
  const double largest = LargestValue(kernel, radius);
  if (!(largest < kLargest && largest * length < kLargest)) {
    return absl::OutOfRangeError(absl::StrFormat(
        "sums of kernel values, which reach %.3g, would overflow: scale the features, or lower C, "
        "gamma or the degree",
        largest));
  }
  const bool single = IsModerate(radius * radius) && IsModerate(largest) && IsModerate(length) &&
                      (kernel.kind == KernelKind::kLinear || IsModerate(kernel.gamma)) &&
                      rows.columns() <= kMostSingleColumns &&
                      Magnification(kernel, radius, Precision::kFloat32) <= kMostMagnification &&
                      Noise(kernel, radius, length, Precision::kFloat32) <= noise_limit;
  return single ? Precision::kFloat32 : Precision::kFloat64;
}

absl::Status CheckNoise(const SvmRows& rows, const KernelFunction& kernel, double length,
                        double noise_limit) {
  if (Noise(kernel, rows.radius(), length, Precision::kFloat64) <= noise_limit) {
    return absl::OkStatus();
  }
  return absl::OutOfRangeError(absl::StrFormat(
      "sums of kernel values, which reach %.3g, overflow the digits of float64, so the model would "
      "be noise: scale the features, or lower C, gamma or the degree",
      LargestValue(kernel, rows.radius())));
}

}  // namespace ballast::svm
