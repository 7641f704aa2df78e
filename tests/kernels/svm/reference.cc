#include "tests/kernels/svm/reference.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <utility>

namespace ballast {

using kernels::KernelKind;
using kernels::MatrixView;

TestRows::TestRows(int64_t columns, std::vector<double> values)
    : columns_(columns), values_(std::move(values)), floats_(values_.begin(), values_.end()) {
  for (size_t i = 0; i < values_.size(); ++i) {
    if (values_[i] != 0) {
      nonzero_columns_.push_back(i % columns);
      nonzeros_.push_back(values_[i]);
    }
    if ((i + 1) % columns == 0) starts_.push_back(nonzeros_.size());
  }
}

TestRows TestRows::Select(std::span<const int64_t> rows) const {
  std::vector<double> values;
  for (const int64_t row : rows)
    values.insert(values.end(), (*this)[row].begin(), (*this)[row].end());
  return {columns_, std::move(values)};
}

MatrixView TestRows::Dense() const { return MatrixView::Dense(values_.data(), size(), columns_); }

MatrixView TestRows::DenseFloats() const {
  return MatrixView::Dense(floats_.data(), size(), columns_);
}

MatrixView TestRows::Sparse() const {
  return MatrixView::Sparse(nonzeros_.data(), nonzero_columns_.data(), starts_, columns_);
}

TestRows RandomRows(int64_t rows, const RowRecipe& recipe, uint64_t seed) {
  std::mt19937_64 random(seed);
  std::normal_distribution<float> normal;
  std::bernoulli_distribution present(recipe.density);
  std::vector<double> values(rows * recipe.columns);
  for (size_t i = 0; i < values.size(); ++i) {
    if (present(random)) values[i] = normal(random) * recipe.scale;
    if (recipe.whole) values[i] = std::round(values[i]);
    if (i % recipe.columns == 0) values[i] += recipe.offset;
  }
  return {recipe.columns, std::move(values)};
}

std::vector<int32_t> NoisyClasses(const TestRows& rows, int class_count, uint64_t seed) {
  constexpr double kMislabelled = 0.1;
  std::vector<std::pair<double, int64_t>> ranking(rows.size());
  for (int64_t row = 0; row < rows.size(); ++row) {
    const std::span<const double> last = rows[row].subspan(rows.columns() / 2);
    ranking[row] = {std::accumulate(last.begin(), last.end(), 0.0), row};
  }
  std::ranges::sort(ranking);
  std::vector<int32_t> classes(rows.size());
  for (int64_t rank = 0; rank < rows.size(); ++rank) {
    classes[ranking[rank].second] = rank * class_count / rows.size();
  }
  std::mt19937_64 random(seed);
  for (int swap = 0; swap < kMislabelled / 2 * rows.size(); ++swap) {
    const int64_t first = random() % rows.size();
    std::swap(classes[first], classes[random() % rows.size()]);
  }
  return classes;
}

double PlainKernel(const kernels::KernelFunction& kernel, std::span<const double> u,
                   std::span<const double> v) {
  double dot = 0;
  double distance = 0;
  for (size_t c = 0; c < std::max(u.size(), v.size()); ++c) {
    const double a = c < u.size() ? u[c] : 0;
    const double b = c < v.size() ? v[c] : 0;
    dot += a * b;
    distance += (a - b) * (a - b);
  }
  if (kernel.kind == KernelKind::kLinear) return dot;
  if (kernel.kind == KernelKind::kRbf) return std::exp(-kernel.gamma * distance);
  const double argument = kernel.gamma * dot + kernel.coef0;
  return kernel.kind == KernelKind::kSigmoid ? std::tanh(argument)
                                             : std::pow(argument, kernel.degree);
}

double PlainSum(const kernels::KernelFunction& kernel, const TestRows& rows,
                std::span<const int64_t> members, std::span<const double> weights,
                std::span<const double> target) {
  double sum = 0;
  for (size_t i = 0; i < members.size(); ++i) {
    if (weights[i] != 0) sum += weights[i] * PlainKernel(kernel, rows[members[i]], target);
  }
  return sum;
}

}  // namespace ballast
