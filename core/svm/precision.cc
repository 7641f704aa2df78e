#include "core/svm/precision.h"

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <limits>

#include "absl/strings/str_format.h"

namespace ballast::svm {
namespace {

using kernels::KernelFunction;
using kernels::KernelKind;
using kernels::Precision;

// Products of three numbers between this and its inverse are normal floats.
constexpr double kModerate = 1e12;
// Squares of sums of very many numbers up to this are finite doubles.
constexpr double kLargest = 1e140;
// Pairs of floats hold numbers in this range whole, with room for their sums.
constexpr double kLeastInPairs = 1e-20;
constexpr double kLargestInPairs = 1e30;
constexpr double kPairEpsilon = 0x1p-44;
// Float32 may magnify its rounding this much in a kernel value, relative to the largest value.
constexpr double kMostMagnification = 32;
// The error of adding up kernel values, in units of the precision's epsilon times their sum.
constexpr double kRoundingsOfSum = 2;
constexpr double kLeastSingleSpread = 1e-4;
// Tensor cores round each column to a common grid, which more columns than this would swamp.
constexpr int64_t kMostSingleColumns = 1 << 20;

double LargestArgument(const KernelFunction& kernel, double radius) {
  return kernel.gamma * radius * radius + std::abs(kernel.coef0);
}

bool UsesGamma(const KernelFunction& kernel) {
  return kernel.kind != KernelKind::kLinear && kernel.kind != KernelKind::kPrecomputed;
}

double LargestValue(const KernelFunction& kernel, double radius) {
  if (!UsesGamma(kernel)) return radius * radius;
  if (kernel.kind != KernelKind::kPolynomial) return 1;
  return std::pow(LargestArgument(kernel, radius), kernel.degree);
}

// A kernel value's error, in units of the precision's epsilon times the largest value.
double Magnification(const KernelFunction& kernel, double radius, bool rounds_rows) {
  switch (kernel.kind) {
    case KernelKind::kLinear:
    case KernelKind::kPrecomputed:
      return 1;
    case KernelKind::kPolynomial:
      return 1.0 + kernel.degree;
    case KernelKind::kRbf:  // Float64 takes the differences of the rows as they were given.
      return rounds_rows ? 1 + std::sqrt(kernel.gamma) * radius / 2 : 1;
    case KernelKind::kSigmoid:
      return 1 + LargestArgument(kernel, radius);
  }
  return 1;
}

// Returns whether an RBF kernel's values are all so near to 1 that float32 would lose how they
// differ.
bool IsNearlyFlat(const KernelFunction& kernel, double radius) {
  const double spread = kernel.gamma * radius * radius;
  return kernel.kind == KernelKind::kRbf && spread > 0 && spread < kLeastSingleSpread;
}

bool AllWithin(std::initializer_list<double> values, double least, double largest) {
  return std::ranges::all_of(
      values, [&](double value) { return value == 0 || (value > least && value < largest); });
}

}  // namespace

absl::Status CheckKernel(const KernelFunction& kernel) {
  if (!UsesGamma(kernel)) return absl::OkStatus();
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

absl::StatusOr<Precision> Accuracy::Choose(const KernelFunction& kernel,
                                           const Magnitudes& magnitudes, double noise_limit) const {
  const double radius = rows_.radius_with_room();
  if (!(radius < kLargest)) {
    return absl::OutOfRangeError(
        "the features are so large that their products overflow: scale them");
  }
  const double largest = LargestValue(kernel, radius);
  const double length = magnitudes.length;
  if (!(largest < kLargest && largest * length < kLargest)) {
    return absl::OutOfRangeError(absl::StrFormat(
        "sums of kernel values, which reach %.3g, would overflow: scale the features, or lower C, "
        "gamma or the degree",
        largest));
  }
  if (!(magnitudes.linear < kLargest)) {
    return absl::OutOfRangeError("the targets are so large that their sums overflow: scale them");
  }
  const auto numbers = {radius * radius, largest, length, std::max(magnitudes.linear, 1.0),
                        UsesGamma(kernel) ? kernel.gamma : 1};
  if (AllWithin(numbers, 1 / kModerate, kModerate) && rows_.columns() <= kMostSingleColumns &&
      Magnification(kernel, radius, /*rounds_rows=*/true) <= kMostMagnification &&
      !IsNearlyFlat(kernel, radius) && Noise(kernel, length, Precision::kFloat32) <= noise_limit) {
    return Precision::kFloat32;
  }
  if (has_float64_ ||
      (AllWithin(numbers, kLeastInPairs, kLargestInPairs) && largest * length < kLargestInPairs)) {
    return Precision::kFloat64;
  }
  return absl::OutOfRangeError(
      "these numbers would overflow or vanish on a device without float64: scale the features, "
      "bring C and gamma nearer to 1, or choose another device");
}

absl::Status Accuracy::CheckNoise(const KernelFunction& kernel, double length,
                                  double noise_limit) const {
  if (Noise(kernel, length, Precision::kFloat64) <= noise_limit) return absl::OkStatus();
  return absl::OutOfRangeError(absl::StrFormat(
      "sums of kernel values, which reach %.3g, overflow the digits of %s, so the model would be "
      "noise: scale the features, or lower C, gamma or the degree",
      LargestValue(kernel, rows_.radius_with_room()),
      has_float64_ ? "float64" : "a device without float64"));
}

double Accuracy::BoundaryError(const KernelFunction& kernel, double length, double level,
                               double most_guess) const {
  const double radius = rows_.radius_with_room();
  const double wide = kRoundingsOfSum * std::max(Epsilon(Precision::kFloat64) * std::abs(level),
                                                 Noise(kernel, length, Precision::kFloat64));
  if (IsNearlyFlat(kernel, radius)) return wide;
  // Equal rows repeat one error, so the errors may add up as the kernel values do.
  const double magnification =
      std::min(Magnification(kernel, radius, /*rounds_rows=*/true), kMostMagnification);
  const double single =
      Epsilon(Precision::kFloat32) * (kRoundingsOfSum + magnification) * std::abs(level);
  // Kernel values of both signs cancel in the level, but their errors do not. This
  // estimate of them takes every value as the largest.
  const double cancelled = kernel.kind == KernelKind::kRbf
                               ? 0
                               : std::min(Noise(kernel, length, Precision::kFloat32), most_guess);
  return std::max({wide, single, cancelled});
}

double Accuracy::LargestKernelValue(const KernelFunction& kernel) const {
  return LargestValue(kernel, rows_.radius_with_room());
}

double Accuracy::Epsilon(Precision precision) const {
  if (precision == Precision::kFloat32) return std::numeric_limits<float>::epsilon();
  return has_float64_ ? std::numeric_limits<double>::epsilon() : kPairEpsilon;
}

double Accuracy::Noise(const KernelFunction& kernel, double length, Precision precision) const {
  const bool rounds_rows = precision == Precision::kFloat32 || !has_float64_;
  return Epsilon(precision) * Magnification(kernel, rows_.radius_with_room(), rounds_rows) *
         LargestKernelValue(kernel) * length;
}

}  // namespace ballast::svm
