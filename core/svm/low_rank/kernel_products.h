// Products with the matrix of kernel values between all the rows and a few of them, the centres.
// That matrix is never stored: the device computes its values as it sums them.

#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "absl/status/status.h"

#include "base/progress.h"
#include "core/svm/newton/single_matrix.h"
#include "kernels/device.h"
#include "kernels/launch_size.h"
#include "kernels/svm/ops.h"

namespace ballast::svm {

// If the rows do not fit the device, they pass through it in blocks for each product. It is not
// thread-safe, and its arguments must outlive it.
class KernelProducts {
 public:
  // `all` and `matrix` hold the same rows. The centres and rows take at most `budget` bytes of the
  // device. `stop` is only asked, with the fraction 0.
  KernelProducts(kernels::Context& context, const kernels::SvmRows& all,
                 const kernels::MatrixView& matrix, const kernels::KernelFunction& kernel,
                 kernels::Precision precision, std::span<const int32_t> centres, int64_t budget,
                 const Progress& stop);

  // Returns about the least budget that works.
  static int64_t LeastBytes(kernels::Context& context, const kernels::MatrixView& matrix,
                            kernels::KernelKind kind, kernels::Precision precision,
                            std::span<const int32_t> centres);

  // These two are as in FeatureMap, with a feature for each centre.
  absl::Status Multiply(std::span<const int32_t> rows, std::span<const double> weights,
                        std::span<double> products);
  absl::Status MultiplyTransposed(std::span<const int32_t> rows,
                                  std::span<const double> coefficients, std::span<double> sum);

 private:
  // Calls `use(resident, centres, rows, first)` for pieces of the list that begin at `first`. The
  // numbers of the centres and of the piece's rows are those that `resident` has for them.
  template <typename Use>
  absl::Status ForEachPiece(std::span<const int32_t> rows, const Use& use);

  kernels::Context& context_;
  const kernels::SvmRows& all_;
  const kernels::MatrixView matrix_;
  const kernels::KernelFunction kernel_;
  const kernels::Precision precision_;
  const std::span<const int32_t> centres_;
  const SingleMatrix centre_rows_;
  const int64_t budget_;
  const Progress& stop_;
  kernels::LaunchSize launch_values_;
  int64_t piece_rows_;
  bool all_fit_;
  std::unique_ptr<kernels::ResidentRows> resident_;  // All the rows, if they fit.
};

}  // namespace ballast::svm
