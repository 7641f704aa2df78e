// A row's kernel values against the centres, as the features of Newton's method.

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "absl/status/statusor.h"

#include "base/progress.h"
#include "core/svm/low_rank/kernel_products.h"
#include "core/svm/newton/cholesky.h"
#include "core/svm/newton/feature_map.h"
#include "kernels/device.h"

namespace ballast::svm {

// The weights are the centres' coefficients, and R is the centres' own kernel matrix plus a small
// ridge. The preconditioner is Newton's matrix for a sample of the rows, in float64.
class KernelFeatures final : public FeatureMap {
 public:
  // Everything that it names must outlive the features.
  struct Source {
    kernels::Context& context;
    KernelProducts& products;
    kernels::MatrixView matrix;  // All the rows.
    std::span<const int32_t> centres;
    kernels::KernelFunction kernel;
    double largest_value;          // Of the kernel.
    kernels::Precision precision;  // That of the products.
    const Progress& stop;          // Is only asked, with the fraction 0.
  };

  static absl::StatusOr<std::unique_ptr<KernelFeatures>> Create(const Source& source);
  // Returns the most device memory that it takes beside the products. No row stores more than
  // `longest_row` values.
  static int64_t Bytes(int64_t centres, int64_t columns, int64_t longest_row);

  int64_t size() const override { return source_.centres.size(); }
  absl::Status Multiply(std::span<const int32_t> rows, std::span<const double> weights,
                        std::span<double> products) override {
    return source_.products.Multiply(rows, weights, products);
  }
  absl::Status MultiplyTransposed(std::span<const int32_t> rows,
                                  std::span<const double> coefficients,
                                  std::span<double> sum) override {
    return source_.products.MultiplyTransposed(rows, coefficients, sum);
  }
  absl::Status Regularize(std::span<const double> weights, std::span<double> product) override;
  absl::Status Prepare(const Curvatures& curvatures, int64_t iterations) override;
  absl::Status Precondition(std::span<double> vector) override { return factor_.Solve(vector); }

 private:
  KernelFeatures(const Source& source, Cholesky factor);

  kernels::Algebra& algebra() const { return source_.context.svm().algebra(); }
  kernels::MatrixBlock centre_values() const { return {values_.get(), 0, size(), size(), size()}; }
  absl::Status FindCentreValues();
  // Adds some rows, each scaled, to the lower triangle of the factor's matrix.
  absl::Status AddRows(std::span<const int32_t> rows, std::span<const double> scales);

  const Source source_;
  Cholesky factor_;
  std::unique_ptr<kernels::NumberArray> values_;   // Of the centres against each other.
  std::unique_ptr<kernels::NumberArray> scratch_;  // Of the centres against a few rows.
  double ridge_ = 0;
  int64_t last_rows_ = 0;  // Those of the last system.
  // The rows that iterations have taken since the last factorisation, if there has been one.
  std::optional<double> spent_;
};

}  // namespace ballast::svm
