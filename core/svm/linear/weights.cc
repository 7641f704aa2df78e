#include "core/svm/linear/weights.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"

#include "base/arithmetic.h"
#include "core/svm/newton/single_matrix.h"

namespace ballast::svm {
namespace {

using kernels::MatrixView;

// These bound the parts in which the weights are added up side by side.
constexpr int64_t kLeastPartVectors = 64 * kKiB;
constexpr int64_t kPartVectorsPerColumn = 4;

// Calls `add(column, amount)` for each term of a decision value's weights, or only for those
// of the support vectors from `from` to `to`.
template <typename Add>
void ForEachTerm(const Machine& machine, const MatrixView& rows,
                 std::span<const int32_t> support_rows, int first, int second, const Add& add,
                 int64_t from = 0, int64_t to = INT64_MAX) {
  const std::vector<int64_t>& counts = machine.support_counts;
  for (const auto [label, line] : {std::array{first, second - 1}, std::array{second, first}}) {
    if (label >= machine.class_count()) continue;
    const int64_t begin = std::reduce(counts.begin(), counts.begin() + label);
    for (int64_t v = std::max(begin, from); v < std::min(begin + counts[label], to); ++v) {
      const double coefficient = machine.coefficients[line * support_rows.size() + v];
      if (coefficient == 0) continue;
      ForEachValue(rows, support_rows[v],
                   [&](int64_t column, double value) { add(column, coefficient * value); });
    }
  }
}

using Entries = std::vector<std::pair<int32_t, double>>;

// Returns the weights that are not 0, by column, in memory that follows the stored values.
Entries SparseWeights(const Machine& machine, const MatrixView& rows,
                      std::span<const int32_t> support_rows, int first, int second) {
  absl::flat_hash_map<int32_t, double> sums;
  ForEachTerm(machine, rows, support_rows, first, second,
              [&](int64_t column, double amount) { sums[column] += amount; });
  Entries entries(sums.begin(), sums.end());
  std::erase_if(entries, [](const auto& entry) { return entry.second == 0; });
  std::ranges::sort(entries);
  return entries;
}

// Returns whether the weights and their coefficients are sure to be fewer numbers.
bool IsSmaller(const Machine& machine, const MatrixView& rows,
               std::span<const int32_t> support_rows) {
  const double vectors = support_rows.size();
  const double lines = machine.coefficients.size() / vectors;
  double stored = 0;
  for (const int32_t row : support_rows) stored += rows.Slice(row, row + 1).stored_values();
  const double pairs = machine.decision_count();
  return pairs < vectors &&
         std::min(pairs * rows.columns, lines * stored) + pairs * lines <= stored + vectors * lines;
}

}  // namespace

void FindWeights(const Machine& machine, const MatrixView& rows,
                 std::span<const int32_t> support_rows, int first, int second,
                 std::span<double> weights, ThreadPool& pool) {
  const int64_t vectors = support_rows.size();
  const int64_t grain = std::max(kLeastPartVectors, kPartVectorsPerColumn * rows.columns);
  std::vector<std::vector<double>> parts(CeilDiv(vectors, grain));
  pool.ForRanges(vectors, grain, [&](int64_t begin, int64_t end) {
    std::vector<double>& sums = parts[begin / grain] = std::vector<double>(weights.size());
    const auto add = [&](int64_t column, double amount) { sums[column] += amount; };
    ForEachTerm(machine, rows, support_rows, first, second, add, begin, end);
  });
  std::ranges::fill(weights, 0);
  for (const std::vector<double>& part : parts) {
    std::ranges::transform(weights, part, weights.begin(), std::plus());
  }
}

MatrixView WeightMachine::vectors() const {
  if (weights.starts.empty()) {
    return MatrixView::Dense(weights.values.data(), machine.decision_count(), columns);
  }
  return MatrixView::Sparse(weights.values.data(), weights.columns.data(), weights.starts, columns);
}

std::optional<WeightMachine> ToWeights(const Machine& machine, const MatrixView& rows,
                                       std::span<const int32_t> support_rows, ThreadPool& pool) {
  if (machine.kernel.kind != KernelKind::kLinear || machine.decision_count() == 0 ||
      support_rows.empty() || !IsSmaller(machine, rows, support_rows)) {
    return std::nullopt;
  }
  const int sides = machine.line_count() + 1;
  const int64_t count = machine.decision_count();
  WeightMachine result = {.machine = {.type = machine.type,
                                      .multi_label = machine.multi_label,
                                      .kernel = machine.kernel,
                                      .coefficients = Buffer<double>((sides - 1) * count, 0),
                                      .rho = machine.rho,
                                      .prob_a = machine.prob_a,
                                      .prob_b = machine.prob_b,
                                      .density_marks = machine.density_marks},
                          .columns = rows.columns};
  std::vector<std::array<int, 2>> pairs;
  for (int a = 0; a < machine.class_count(); ++a) {
    result.machine.support_counts.push_back(sides - 1 - a);
    for (int b = a + 1; b < sides; ++b) {
      result.machine.coefficients[(b - 1) * count + pairs.size()] = 1;
      pairs.push_back({a, b});
    }
  }

  kernels::CompressedRows& weights = result.weights;
  std::vector<Entries> entries(rows.sparse() ? count : 0);
  weights.values.resize(rows.sparse() ? 0 : count * rows.columns);
  pool.ForRanges(count, 1, [&](int64_t p, int64_t /*end*/) {
    const auto [a, b] = pairs[p];
    if (rows.sparse()) {
      entries[p] = SparseWeights(machine, rows, support_rows, a, b);
    } else {
      FindWeights(machine, rows, support_rows, a, b,
                  std::span(weights.values).subspan(p * rows.columns, rows.columns), pool);
    }
  });
  if (rows.sparse()) weights.starts.push_back(0);
  for (const Entries& own : entries) {
    for (const auto& [column, value] : own) {
      weights.columns.push_back(column);
      weights.values.push_back(value);
    }
    weights.starts.push_back(weights.values.size());
  }
  const auto is_finite = [](double value) { return std::isfinite(value); };
  if (!std::ranges::all_of(weights.values, is_finite)) return std::nullopt;
  return result;
}

}  // namespace ballast::svm
