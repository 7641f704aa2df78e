#include "core/svm/low_rank/kernel_features.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <utility>
#include <vector>

#include "base/arithmetic.h"
#include "base/status_macros.h"
#include "core/svm/newton/single_matrix.h"
#include "kernels/svm/algebra/layout.h"

namespace ballast::svm {
namespace {

using kernels::MatrixBlock;

// The ridge, relative to the mean kernel value of a centre against itself. It keeps coefficients
// small enough that the rounding of the kernel values stays harmless.
constexpr double kFloat32Ridge = 1e-4;
constexpr double kFloat64Ridge = 1e-7;
constexpr double kLeastRidge = 1e-30;
// This share of a diagonal entry outweighs the rounding of Newton's matrix.
constexpr double kDiagonalShare = 1e-13;
constexpr double kDiagonalShareInPairs = 1e-11;
// A larger sample costs more, and saves iterations over all the rows.
constexpr int64_t kLeastSamplePerCentre = 4;
constexpr int64_t kMostSamplePerCentre = 32;
// An iteration over one row takes as long as this many multiply-adds of a factorisation take for
// each centre.
constexpr double kCostOfIteration = 32;
// The device holds the kernel values of this many rows at once.
constexpr int64_t kRowsAtOnce = 512;

// Returns how many rows of the sample are sent to the device with each copy of the centres.
int64_t LoadedRows(int64_t centres) { return RoundUp(CeilDiv(centres, 4), kRowsAtOnce); }

}  // namespace

KernelFeatures::KernelFeatures(const Source& source, Cholesky factor)
    : source_(source), factor_(std::move(factor)) {}

absl::StatusOr<std::unique_ptr<KernelFeatures>> KernelFeatures::Create(const Source& source) {
  kernels::Algebra& algebra = source.context.svm().algebra();
  const int64_t size = source.centres.size();
  ASSIGN_OR_RETURN(Cholesky factor, Cholesky::Create(algebra, size));
  std::unique_ptr<KernelFeatures> features(new KernelFeatures(source, std::move(factor)));
  ASSIGN_OR_RETURN(features->values_, algebra.Allocate(size * size));
  ASSIGN_OR_RETURN(features->scratch_, algebra.Allocate(size * kRowsAtOnce));
  RETURN_IF_ERROR(features->FindCentreValues());
  return features;
}

int64_t KernelFeatures::Bytes(int64_t centres, int64_t columns, int64_t longest_row) {
  const int64_t rows = centres + LoadedRows(centres);
  return Cholesky::Bytes(centres) + centres * (centres + kRowsAtOnce) * int64_t{sizeof(double)} +
         kernels::MostDataMatrixBytes(rows, columns, rows * longest_row, kRowsAtOnce);
}

absl::Status KernelFeatures::FindCentreValues() {
  const SingleMatrix centres(source_.matrix, source_.centres);
  double total = 0;
  for (int64_t c = 0; c < size(); ++c) {
    double square = 0;
    ForEachValue(centres.view(), c, [&](int64_t, double value) { square += value * value; });
    const bool distance = source_.kernel.kind == kernels::KernelKind::kRbf;
    total += kernels::ApplyKernel(source_.kernel, distance ? 0 : square);
  }
  const bool single = source_.precision == kernels::Precision::kFloat32;
  ridge_ = std::max((single ? kFloat32Ridge : kFloat64Ridge) * total / size(), kLeastRidge);

  ASSIGN_OR_RETURN(const auto loaded, algebra().Load(centres.view()));
  for (int64_t first = 0; first < size(); first += kRowsAtOnce) {
    RETURN_IF_ERROR(source_.stop.Report(0));
    const std::vector<double> ones(std::min(kRowsAtOnce, size() - first), 1);
    RETURN_IF_ERROR(loaded->KernelValues(source_.kernel, first, ones,
                                         centre_values().Part(0, first, size(), ones.size())));
  }
  return absl::OkStatus();
}

absl::Status KernelFeatures::Regularize(std::span<const double> weights,
                                        std::span<double> product) {
  const MatrixBlock result = {scratch_.get(), 0, 1, size(), size()};
  const MatrixBlock vector = result.Part(1, 0, 1, size());
  RETURN_IF_ERROR(algebra().Write(weights, *scratch_));
  RETURN_IF_ERROR(algebra().Copy(result, vector));
  RETURN_IF_ERROR(algebra().Multiply({vector, centre_values(), result}, source_.stop));
  RETURN_IF_ERROR(algebra().Read(*scratch_, product));
  for (int64_t c = 0; c < size(); ++c) product[c] += ridge_ * weights[c];
  return absl::OkStatus();
}

absl::Status KernelFeatures::AddRows(std::span<const int32_t> rows,
                                     std::span<const double> scales) {
  std::vector<int32_t> list(source_.centres.begin(), source_.centres.end());
  list.insert(list.end(), rows.begin(), rows.end());
  const SingleMatrix both(source_.matrix, list);
  ASSIGN_OR_RETURN(const auto loaded, algebra().Load(both.view()));
  for (int64_t first = 0; first < rows.size(); first += kRowsAtOnce) {
    RETURN_IF_ERROR(source_.stop.Report(0));
    const int64_t count = std::min<int64_t>(kRowsAtOnce, rows.size() - first);
    const MatrixBlock values = {scratch_.get(), 0, size(), count, kRowsAtOnce};
    RETURN_IF_ERROR(
        loaded->KernelValues(source_.kernel, size() + first, scales.subspan(first, count), values));
    RETURN_IF_ERROR(algebra().Multiply(
        {values, values, factor_.matrix(), /*factor=*/1, /*adds=*/true, /*lower_only=*/true},
        source_.stop));
  }
  return absl::OkStatus();
}

absl::Status KernelFeatures::Prepare(const Curvatures& curvatures, int64_t iterations) {
  const int64_t count = curvatures.rows.size();
  // The sample may cost as much as a few iterations.
  const int64_t wanted =
      std::clamp<double>(4 * kCostOfIteration * count / size(), kLeastSamplePerCentre * size(),
                         kMostSamplePerCentre * size());
  const double cost = (std::min(wanted, count) + size() / 3.0) * size() / kCostOfIteration;
  if (spent_) *spent_ += 1.0 * iterations * last_rows_;
  last_rows_ = count;
  if (spent_ && *spent_ < 2 * cost) return absl::OkStatus();
  spent_ = 0;

  // Each row is drawn in proportion to its curvature, and then stands for the rows that were not.
  const double total = std::reduce(curvatures.values.begin(), curvatures.values.end());
  const double share = count <= wanted ? 0 : total / wanted;
  std::mt19937_64 random(count);
  std::vector<int32_t> rows;
  std::vector<double> scales;
  for (int64_t f = 0; f < count; ++f) {
    if (curvatures.values[f] <= share * (random() * 0x1p-64)) continue;
    rows.push_back(curvatures.rows[f]);
    scales.push_back(std::sqrt(std::max(curvatures.values[f], share)));
  }
  RETURN_IF_ERROR(algebra().Copy(centre_values(), factor_.matrix()));
  for (size_t first = 0; first < rows.size(); first += LoadedRows(size())) {
    const size_t some = std::min<size_t>(LoadedRows(size()), rows.size() - first);
    RETURN_IF_ERROR(
        AddRows(std::span(rows).subspan(first, some), std::span(scales).subspan(first, some)));
  }
  const double rounding =
      source_.context.device().has_float64 ? kDiagonalShare : kDiagonalShareInPairs;
  const double largest = source_.largest_value;
  return factor_.Factor(std::vector(size(), ridge_ + rounding * total * largest * largest),
                        source_.stop);
}

}  // namespace ballast::svm
