#include "core/svm/linear/linear_features.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "base/arithmetic.h"
#include "base/status_macros.h"
#include "core/svm/newton/single_matrix.h"
#include "kernels/svm/algebra/host.h"
#include "kernels/svm/ops.h"

namespace ballast::svm {
namespace {

// A product of fewer stored values takes the host less time than a transfer does.
constexpr double kLeastDeviceValues = 1 << 19;
constexpr int64_t kMostFactoredColumns = 2048;
constexpr int64_t kLevels = 2;
// A multiply-add in a product of matrices takes this share of the time of visiting a stored value.
constexpr double kDenseShare = 0.125;
// A new factor is expected to save this many iterations.
constexpr double kSavedIterations = 24;
// The columns' mean squares are found again when the number of rows has changed by this factor.
constexpr double kRowsDrift = 2;
constexpr double kLeastPerMedian = 2;
// Each diagonal entry grows by this share, which outweighs the rounding of the matrix.
constexpr double kDiagonalShare = 1e-13;
// These bound the parts in which sums over rows are made side by side.
constexpr int64_t kLeastPartRows = 2048;
constexpr int64_t kMostParts = 32;
constexpr int64_t kMostPartSums = 1 << 20;
constexpr int64_t kRowsAtOnce = 248;  // A multiple of 8 that spreads columns over the cache's sets.

int64_t MostParts(int64_t size) { return std::clamp<int64_t>(kMostPartSums / size, 1, kMostParts); }

}  // namespace

RowProducts::RowProducts(kernels::Context& context, const kernels::MatrixView& matrix)
    : context_(context),
      matrix_(matrix),
      host_(kernels::MakeHostAlgebra(context.pool())),
      on_host_(host_->Load(matrix).value()) {}

bool RowProducts::UsesDevice(int64_t rows) const {
  return context_.device().backend != kernels::Backend::kCpu &&
         rows * row_length() >= kLeastDeviceValues;
}

template <typename Use>
absl::Status RowProducts::WithMatrixFor(int64_t rows, const Use& use) {
  if (!UsesDevice(rows)) return use(*on_host_);
  const std::lock_guard lock(mutex_);
  if (!on_device_) {
    ASSIGN_OR_RETURN(on_device_, context_.svm().algebra().Load(matrix_));
  }
  return use(*on_device_);
}

absl::Status RowProducts::Multiply(std::span<const int32_t> rows, std::span<const double> weights,
                                   std::span<double> products) {
  return WithMatrixFor(rows.size(), [&](kernels::DataMatrix& matrix) {
    return matrix.Multiply(rows, weights, products);
  });
}

absl::Status RowProducts::MultiplyTransposed(std::span<const int32_t> rows,
                                             std::span<const double> coefficients,
                                             std::span<double> sum) {
  return WithMatrixFor(rows.size(), [&](kernels::DataMatrix& matrix) {
    return matrix.MultiplyTransposed(rows, coefficients, sum);
  });
}

int64_t LinearFeatures::Bytes(int64_t columns) {
  const int64_t order = columns + kLevels;
  const int64_t diagonal = (3 + MostParts(columns)) * columns * int64_t{sizeof(double)};
  if (columns > kMostFactoredColumns) return diagonal;
  const int64_t part = 2 * order * (order + kRowsAtOnce) * int64_t{sizeof(double)};
  return diagonal + Cholesky::Bytes(order) + MostParts(order * order) * part;
}

double LinearFeatures::FactoringCost(int64_t columns) {
  if (columns > kMostFactoredColumns) return std::numeric_limits<double>::infinity();
  return 1.0 * columns * columns * (4 + kDenseShare * columns / 3);
}

absl::Status LinearFeatures::Regularize(std::span<const double> weights,
                                        std::span<double> product) {
  std::ranges::copy(weights, product.begin());
  return absl::OkStatus();
}

absl::Status LinearFeatures::Prepare(const Curvatures& curvatures, int64_t iterations) {
  const double length = products_.row_length();
  const double values = curvatures.rows.size() * length;
  const double cost =
      FactoringCost(size()) + values * length / 2 * (products_.matrix().sparse() ? 1 : kDenseShare);
  spent_ += iterations * iteration_cost_;
  iteration_cost_ = 2 * values + size() * (8 + (factor_ ? 1.0 * size() : 0));
  if (cost <= spent_ + kSavedIterations * iteration_cost_) {
    spent_ = 0;
    return Factor(curvatures);
  }
  if (factor_) return absl::OkStatus();
  return PrepareDiagonal(curvatures);
}

absl::Status LinearFeatures::Precondition(std::span<double> vector) {
  if (!factor_) {
#pragma omp simd
    for (size_t c = 0; c < vector.size(); ++c) vector[c] *= inverse_diagonal_[c];
    return absl::OkStatus();
  }
  std::vector<double> with_levels(vector.size() + kLevels);
  std::ranges::copy(vector, with_levels.begin());
  RETURN_IF_ERROR(factor_->Solve(with_levels));
  std::copy_n(with_levels.begin(), vector.size(), vector.begin());
  return absl::OkStatus();
}

template <typename Add>
absl::StatusOr<std::vector<double>> LinearFeatures::SumParts(int64_t rows, int64_t size,
                                                             const Add& add) const {
  const int64_t least_rows = std::max<int64_t>(kLeastPartRows, size / (1 + products_.row_length()));
  const int64_t count = std::clamp<int64_t>(rows / least_rows, 1, MostParts(size));
  std::vector<std::vector<double>> parts(count);
  RETURN_IF_ERROR(products_.pool().ForEach(count, [&](int64_t part) {
    parts[part].resize(size);
    return add(rows * part / count, rows * (part + 1) / count, parts[part]);
  }));
  for (int64_t part = 1; part < count; ++part) {
#pragma omp simd
    for (int64_t i = 0; i < size; ++i) parts[0][i] += parts[part][i];
  }
  return std::move(parts[0]);
}

absl::Status LinearFeatures::FindSquares(const Curvatures& curvatures, double total) {
  const auto add = [&](int64_t begin, int64_t end, std::span<double> sums) {
    for (int64_t f = begin; f < end; ++f) {
      const double share = curvatures.values[f] / total;
      ForEachValue(products_.matrix(), curvatures.rows[f],
                   [&](int64_t column, double value) { sums[column] += share * value * value; });
    }
    return stop_.Report(0);
  };
  squared_rows_ = curvatures.rows.size();
  ASSIGN_OR_RETURN(mean_squares_, SumParts(squared_rows_, size(), add));
  std::vector<double> sorted = mean_squares_;
  std::ranges::nth_element(sorted, sorted.begin() + size() / 2);
  median_square_ = sorted[size() / 2];
  return absl::OkStatus();
}

absl::Status LinearFeatures::PrepareDiagonal(const Curvatures& curvatures) {
  const int64_t rows = curvatures.rows.size();
  const double total = std::reduce(curvatures.values.begin(), curvatures.values.end());
  if (mean_squares_.empty() || rows > kRowsDrift * squared_rows_ ||
      squared_rows_ > kRowsDrift * rows) {
    RETURN_IF_ERROR(FindSquares(curvatures, total > 0 ? total : 1));
  }
  // With fewer rows than columns, many eigenvalues are exactly 1, which saves iterations unless the
  // preconditioner spreads them apart. The rarer columns are therefore all scaled about alike.
  const double least = rows < size() ? kLeastPerMedian * median_square_ : 0;
  inverse_diagonal_.resize(size());
#pragma omp simd
  for (int64_t c = 0; c < size(); ++c) {
    inverse_diagonal_[c] = 1 / (1 + total * (mean_squares_[c] + least));
  }
  return absl::OkStatus();
}

absl::Status LinearFeatures::AddSparseRows(const Curvatures& curvatures, int64_t begin, int64_t end,
                                           std::span<double> matrix) const {
  const int64_t order = size() + kLevels;
  std::vector<std::pair<int64_t, double>> entries;
  for (int64_t f = begin; f < end; ++f) {
    if ((f + 1) % kLeastPartRows == 0) RETURN_IF_ERROR(stop_.Report(0));
    entries.clear();
    ForEachValue(products_.matrix(), curvatures.rows[f],
                 [&](int64_t column, double value) { entries.emplace_back(column, value); });
    entries.emplace_back(size() + (f >= curvatures.second_side), 1);
    for (size_t i = 0; i < entries.size(); ++i) {
      double* line = &matrix[entries[i].first * order];
      const double factor = curvatures.values[f] * entries[i].second;
      for (size_t j = 0; j <= i; ++j) line[entries[j].first] += factor * entries[j].second;
    }
  }
  return absl::OkStatus();
}

absl::Status LinearFeatures::AddDenseRows(const Curvatures& curvatures, int64_t begin, int64_t end,
                                          std::span<double> matrix) const {
  kernels::Algebra& host = products_.host();
  const int64_t order = size() + kLevels;
  std::vector<double> columns(order * kRowsAtOnce);
  ASSIGN_OR_RETURN(const auto stored, host.Allocate(columns.size()));
  ASSIGN_OR_RETURN(const auto total, host.Allocate(matrix.size()));
  RETURN_IF_ERROR(host.Write(matrix, *total));
  for (int64_t first = begin; first < end; first += kRowsAtOnce) {
    const int64_t count = std::min(kRowsAtOnce, end - first);
    for (int64_t i = 0; i < count; ++i) {
      const double scale = std::sqrt(curvatures.values[first + i]);
      const bool second = first + i >= curvatures.second_side;
      ForEachValue(products_.matrix(), curvatures.rows[first + i],
                   [&](int64_t c, double value) { columns[c * kRowsAtOnce + i] = scale * value; });
      columns[size() * kRowsAtOnce + i] = second ? 0 : scale;
      columns[(size() + 1) * kRowsAtOnce + i] = second ? scale : 0;
    }
    RETURN_IF_ERROR(host.Write(columns, *stored));
    const kernels::MatrixBlock block = {stored.get(), 0, order, count, kRowsAtOnce};
    RETURN_IF_ERROR(host.Multiply({.left = block,
                                   .right = block,
                                   .result = {total.get(), 0, order, order, order},
                                   .adds = true,
                                   .lower_only = true},
                                  stop_));
    if (first / kRowsAtOnce % 8 == 0) RETURN_IF_ERROR(stop_.Report(0));
  }
  return host.Read(*total, matrix);
}

absl::Status LinearFeatures::Factor(const Curvatures& curvatures) {
  const int64_t order = size() + kLevels;
  const auto add = [&](int64_t begin, int64_t end, std::span<double> sums) {
    return products_.matrix().sparse() ? AddSparseRows(curvatures, begin, end, sums)
                                       : AddDenseRows(curvatures, begin, end, sums);
  };
  ASSIGN_OR_RETURN(const std::vector<double> matrix,
                   SumParts(curvatures.rows.size(), order * order, add));
  std::vector<double> diagonal(order);
  for (int64_t c = 0; c < order; ++c) {
    const double entry = matrix[c * order + c];
    // A level has no regulariser, but one that no row touches needs a pivot.
    diagonal[c] = kDiagonalShare * entry + (c < size() || entry == 0 ? 1 : 0);
  }
  if (!factor_) {
    ASSIGN_OR_RETURN(factor_, Cholesky::Create(products_.host(), order));
  }
  RETURN_IF_ERROR(products_.host().Write(matrix, *factor_->matrix().array));
  return factor_->Factor(diagonal, stop_);
}

}  // namespace ballast::svm
