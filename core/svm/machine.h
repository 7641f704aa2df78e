// A trained support vector machine, as LIBSVM defines and lays it out. docs/internals/svm.md gives
// the method and its limits.
//
// With a precomputed kernel, column 0 of a training row holds its serial number s, from 1, and
// column s of any row holds that row's kernel value against it. A support vector needs column 0
// alone, and a row to predict does not need it.

#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/status.h"

#include "base/buffer.h"
#include "kernels/matrix.h"
#include "kernels/svm/kernel_function.h"

namespace ballast::svm {

using kernels::KernelFunction;
using kernels::KernelKind;

enum class Type { kCSvc, kNuSvc, kOneClass, kEpsilonSvr, kNuSvr };

constexpr bool IsClassifier(Type type) { return type == Type::kCSvc || type == Type::kNuSvc; }
constexpr bool IsRegressor(Type type) { return type == Type::kEpsilonSvr || type == Type::kNuSvr; }

inline constexpr int kMaxClasses = 1000;
inline constexpr int kMaxLabels = 1000;
inline constexpr int kDensityMarks = 10;

// Pairs of classes always come in the order (0, 1), (0, 2) .. (1, 2) ..
constexpr int64_t PairCount(int64_t classes) { return classes * (classes - 1) / 2; }
constexpr int64_t PairIndex(int64_t first, int64_t second, int64_t classes) {
  return PairCount(classes) - PairCount(classes - first) + second - first - 1;
}

// All that prediction needs, but for the support vectors themselves.
//
// A decision value is a sum of coefficient x kernel value, less a rho. A classifier has one for
// each pair of classes (a, b), over the vectors of both: a positive value is a vote for a, any
// other for b. The other types have one, over all vectors: the estimate itself, or for one class a
// positive value inside the support.
//
// A multi-label machine is a classifier that has one decision value for each label, over all
// vectors. A positive value says that the row has that label.
struct Machine {
  // 1 unless it tells classes apart. A classifier of one class has no decision value.
  int class_count() const { return support_counts.size(); }
  int64_t decision_count() const { return rho.size(); }
  // Returns whether its decision values are between pairs of classes.
  bool has_pairs() const { return IsClassifier(type) && !multi_label; }
  // Returns the number of rows in `coefficients`.
  int64_t line_count() const { return has_pairs() ? class_count() - 1 : decision_count(); }
  bool has_probabilities() const { return !prob_a.empty() || !density_marks.empty(); }

  Type type = Type::kCSvc;
  bool multi_label = false;
  KernelFunction kernel;
  // How many support vectors each class has. The vectors are ordered by class.
  std::vector<int64_t> support_counts;
  // Row-major. A classifier has (classes - 1) x vectors: in the pair (a, b), a vector of a has its
  // coefficient in row b - 1, and a vector of b has its coefficient in row a. The others have one
  // row for each decision value.
  Buffer<double> coefficients;
  std::vector<double> rho;  // One for each decision value.

  // These three are empty without probabilities. In each pair of a classifier, the first class has
  // the probability 1 / (1 + exp(prob_a x decision + prob_b)), and so has each label. A regressor
  // has one prob_a, the scale of its errors' Laplace distribution. One class has kDensityMarks
  // ascending marks.
  std::vector<double> prob_a;
  std::vector<double> prob_b;
  std::vector<double> density_marks;
};

template <typename T>
bool AllFinite(std::span<const T> values) {
  return std::ranges::all_of(values, [](T value) { return std::isfinite(value); });
}

// Column 0 of a row.
double SerialNumber(const kernels::MatrixView& rows, int64_t row);

// InvalidArgument unless the parts fit together and every number is finite. `vectors` holds the
// machine's support vectors, in its order.
absl::Status CheckMachine(const Machine& machine, const kernels::MatrixView& vectors);

}  // namespace ballast::svm
