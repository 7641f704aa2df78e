// Kernel values and their sums, against plain float64.

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <vector>

#include "kernels/svm/ops.h"
#include "tests/kernels/devices.h"
#include "tests/kernels/svm/reference.h"
#include "tests/support/status.h"

namespace ballast::kernels {
namespace {

// Relative to the largest kernel value: a few units in the last place.
constexpr double kSingleError = 1e-6;
constexpr double kDoubleError = 1e-12;

constexpr std::array kKinds = {KernelKind::kLinear, KernelKind::kPolynomial, KernelKind::kRbf,
                               KernelKind::kSigmoid};

class SvmEvaluateTest : public DeviceTest {
 protected:
  absl::StatusOr<std::vector<double>> Evaluate(const MatrixView& vectors, const MatrixView& targets,
                                               Precision precision, const KernelFunction& kernel,
                                               std::span<const int64_t> group_starts,
                                               std::span<const double> weights) {
    const SvmRows rows(std::array{vectors, targets}, kernel.kind, context().pool());
    ASSIGN_OR_RETURN(const auto resident, context().svm().Load(rows, precision));
    std::vector<int32_t> numbers(rows.rows());
    std::iota(numbers.begin(), numbers.end(), 0);
    std::vector<Expansion::Group> groups;
    for (size_t g = 0; g + 1 < group_starts.size(); ++g) {
      const int32_t size = group_starts[g + 1] - group_starts[g];
      groups.push_back(
          {kernel, {group_starts[g], size}, {vectors.rows, static_cast<int32_t>(targets.rows)}});
    }
    const Expansion expansion = {.groups = groups,
                                 .terms = std::span(numbers).first(vectors.rows),
                                 .targets = numbers,
                                 .outputs = static_cast<int>(weights.size() / vectors.rows),
                                 .weights = weights};
    std::vector<double> sums(targets.rows * groups.size() * expansion.outputs, NAN);
    RETURN_IF_ERROR(resident->Evaluate(expansion, sums, {}));
    return sums;
  }

  // With each vector in a group of its own, the sums are the kernel values themselves.
  void ExpectValues(const KernelFunction& kernel, const TestRows& vectors, const TestRows& targets,
                    const std::array<MatrixView, 2>& views, Precision precision) {
    std::vector<int64_t> starts(vectors.size() + 1);
    std::iota(starts.begin(), starts.end(), 0);
    const std::vector<double> ones(vectors.size(), 1);
    ASSERT_OK_AND_ASSIGN(const std::vector<double> values,
                         Evaluate(views[0], views[1], precision, kernel, starts, ones));
    double largest = 0;
    for (int64_t t = 0; t < targets.size(); ++t) {
      largest = std::max(largest, std::abs(PlainKernel(kernel, targets[t], targets[t])));
    }
    const double error = largest * (precision == Precision::kFloat32 ? kSingleError : kDoubleError);
    for (int64_t i = 0; i < values.size(); ++i) {
      ASSERT_NEAR(values[i],
                  PlainKernel(kernel, vectors[i / targets.size()], targets[i % targets.size()]),
                  error)
          << "value " << i << " of kind " << static_cast<int>(kernel.kind) << ", precision "
          << static_cast<int>(precision) << ", " << vectors.columns() << " columns";
    }
  }

  // The vectors are among the targets, so some distances are 0.
  void ExpectValues(const KernelFunction& kernel, const RowRecipe& recipe, Precision precision) {
    const TestRows targets = RandomRows(70, recipe, 1);
    const TestRows vectors = RandomRows(5, recipe, 1);
    const auto view = recipe.density < 1 ? &TestRows::Sparse : &TestRows::Dense;
    ExpectValues(kernel, vectors, targets, {(vectors.*view)(), (targets.*view)()}, precision);
  }

  void ExpectEveryKernel(const RowRecipe& recipe) {
    const double gamma = 1 / (recipe.columns * recipe.density * recipe.scale * recipe.scale);
    for (const KernelKind kind : kKinds) {
      for (const Precision precision : {Precision::kFloat32, Precision::kFloat64}) {
        ExpectValues({.kind = kind, .gamma = gamma, .coef0 = 0.25}, recipe, precision);
      }
    }
  }
};

TEST_P(SvmEvaluateTest, DenseRowsOfEveryWidth) {
  for (const int columns : {1, 12, 13, 16, 17, 28, 29, 32, 33, 44, 45, 60, 61, 150, 300})
    ExpectEveryKernel({.columns = columns});
}

TEST_P(SvmEvaluateTest, WholeNumbers) {
  ExpectEveryKernel({.columns = 50, .scale = 3, .whole = true});
  ExpectEveryKernel({.columns = 290, .scale = 3, .whole = true});
  ExpectEveryKernel({.columns = 3, .scale = 5000, .whole = true});
}

TEST_P(SvmEvaluateTest, SmallAndLargeScales) {
  ExpectEveryKernel({.scale = 1e-5});
  ExpectEveryKernel({.scale = 1e5});
}

TEST_P(SvmEvaluateTest, NarrowSparseRows) {
  ExpectEveryKernel({.columns = 100, .density = 0.1});
  ExpectEveryKernel({.columns = 100, .density = 0.1, .whole = true});
}

TEST_P(SvmEvaluateTest, WideSparseRows) { ExpectEveryKernel({.columns = 3000, .density = 0.005}); }

// A GPU takes sparse terms in panels of limited size, which some of these rows fill or exceed.
TEST_P(SvmEvaluateTest, SparseRowsOfVeryDifferentLengths) {
  constexpr int64_t kColumns = 6000;
  std::vector<double> values;
  for (int row = 0; row < 150; ++row) {
    const double density = row == 40 ? 0.9 : row % 50 == 7 ? 0.3 : row % 9 == 0 ? 0 : 0.01;
    const TestRows one = RandomRows(1, {.columns = kColumns, .density = density}, row);
    values.insert(values.end(), one[0].begin(), one[0].end());
  }
  const TestRows data(kColumns, values);
  const TestRows weights = RandomRows(1, {.columns = data.size()}, 1);
  const MatrixView targets = data.Sparse().Slice(0, 45);
  ASSERT_TRUE(SvmRows(std::array{data.Sparse(), targets}, KernelKind::kRbf, context().pool())
                  .must_stay_sparse());
  std::vector<int64_t> all(data.size());
  std::iota(all.begin(), all.end(), 0);
  for (const KernelKind kind : {KernelKind::kRbf, KernelKind::kSigmoid}) {
    const KernelFunction kernel = {.kind = kind, .gamma = 1e-3};
    ASSERT_OK_AND_ASSIGN(const std::vector<double> sums,
                         Evaluate(data.Sparse(), targets, Precision::kFloat64, kernel,
                                  std::array<int64_t, 2>{0, data.size()}, weights[0]));
    for (int64_t t = 0; t < targets.rows; ++t) {
      ASSERT_NEAR(sums[t], PlainSum(kernel, data, all, weights[0], data[t]), 10 * kDoubleError);
    }
  }
}

TEST_P(SvmEvaluateTest, RowsOfZeros) {
  for (const KernelKind kind : kKinds) {
    ExpectValues({.kind = kind, .coef0 = 1}, {.columns = 40, .density = 0}, Precision::kFloat32);
    ExpectValues({.kind = kind, .coef0 = 1}, {.scale = 0}, Precision::kFloat32);
  }
}

TEST_P(SvmEvaluateTest, AnOffsetDoesNotCancelTheDistance) {
  for (const Precision precision : {Precision::kFloat32, Precision::kFloat64}) {
    ExpectValues({.gamma = 0.2}, {.offset = 1.7e9}, precision);
  }
  for (const double density : {0.1, 0.005}) {
    // Rows that stay sparse have no centre, and a pair of floats cannot hold these ones whole.
    if (density < 0.01 && !context().device().has_float64) continue;
    ExpectValues(
        {.gamma = 0.1},
        {.columns = static_cast<int64_t>(10 / density), .density = density, .offset = 1.7e9},
        Precision::kFloat64);
  }
}

// The norm expansion would magnify rounding by gamma x radius^2, which is some hundreds here.
TEST_P(SvmEvaluateTest, ANarrowKernelKeepsItsDigits) {
  ExpectValues({.gamma = 30}, {.columns = 2}, Precision::kFloat32);
}

TEST_P(SvmEvaluateTest, PartsMayDifferInLayoutAndWidth) {
  const TestRows narrow = RandomRows(9, {.columns = 6}, 2);
  const TestRows wide = RandomRows(40, {.columns = 2000, .density = 0.004}, 3);
  const KernelFunction kernel = {.gamma = 0.1};
  ExpectValues(kernel, narrow, wide, {narrow.DenseFloats(), wide.Sparse()}, Precision::kFloat32);
  ExpectValues(kernel, wide, narrow, {wide.Sparse(), narrow.Dense()}, Precision::kFloat32);
  ExpectValues(kernel, narrow, wide, {narrow.Sparse(), wide.Dense()}, Precision::kFloat32);

  const TestRows slice = wide.Select(std::array<int64_t, 3>{20, 21, 22});
  ExpectValues(kernel, slice, wide, {wide.Sparse().Slice(20, 23), wide.Sparse()},
               Precision::kFloat32);
}

TEST_P(SvmEvaluateTest, EnoughTargetsToFillAGpu) {
  const TestRows vectors = RandomRows(2, {.columns = 3}, 7);
  const TestRows targets = RandomRows(33'000, {.columns = 3}, 8);
  ExpectValues({.gamma = 0.3}, vectors, targets, {vectors.Dense(), targets.Dense()},
               Precision::kFloat32);
}

TEST_P(SvmEvaluateTest, SumsEachGroupForEachOutput) {
  constexpr int kOutputs = 3;
  const std::vector<int64_t> starts = {0, 1, 1, 200, 233};
  const TestRows vectors = RandomRows(starts.back(), {.columns = 20}, 4);
  const TestRows targets = RandomRows(131, {.columns = 20}, 5);
  const TestRows weights = RandomRows(1, {.columns = kOutputs * vectors.size()}, 6);
  const KernelFunction kernel = {.gamma = 0.05};
  ASSERT_OK_AND_ASSIGN(
      const std::vector<double> sums,
      Evaluate(vectors.Dense(), targets.Dense(), Precision::kFloat32, kernel, starts, weights[0]));
  const double* sum = sums.data();
  for (int group = 0; group + 1 < starts.size(); ++group) {
    std::vector<int64_t> members(starts[group + 1] - starts[group]);
    std::iota(members.begin(), members.end(), starts[group]);
    for (int output = 0; output < kOutputs; ++output) {
      const auto own = weights[0].subspan(output * vectors.size() + starts[group]);
      for (int64_t t = 0; t < targets.size(); ++t) {
        ASSERT_NEAR(*sum++, PlainSum(kernel, vectors, members, own, targets[t]),
                    kSingleError * std::sqrt(members.size()));
      }
    }
  }
}

TEST_P(SvmEvaluateTest, PrecomputedValuesAreLookedUpBySerialNumber) {
  const TestRows vectors(1, {3, 1, 70});
  const TestRows targets = RandomRows(67, {.columns = 71, .density = 0.2}, 9);
  for (const Precision precision : {Precision::kFloat32, Precision::kFloat64}) {
    ASSERT_OK_AND_ASSIGN(
        const std::vector<double> sums,
        Evaluate(vectors.Dense(), targets.Sparse(), precision, {.kind = KernelKind::kPrecomputed},
                 std::array<int64_t, 4>{0, 1, 2, 3}, std::array{1.0, 2.0, -1.0}));
    for (int64_t t = 0; t < targets.size(); ++t) {
      EXPECT_EQ(sums[t], targets[t][3]);
      EXPECT_EQ(sums[targets.size() + t], 2 * targets[t][1]);
      EXPECT_EQ(sums[2 * targets.size() + t], -targets[t][70]);
    }
  }
}

TEST_P(SvmEvaluateTest, EachGroupHasItsOwnKernelTermsAndTargets) {
  const TestRows data = RandomRows(150, {}, 10);
  const MatrixView view = data.Dense();
  const SvmRows rows({&view, 1}, KernelKind::kRbf, context().pool());
  const std::vector<int32_t> terms = {149, 3, 3};
  const std::vector<double> weights = {0.5, -1, 2};
  std::vector<int32_t> targets(data.size());
  std::iota(targets.rbegin(), targets.rend(), 0);
  const std::vector<Expansion::Group> groups = {{{.gamma = 0.1}, {1, 2}, {140, 3}},
                                                {{.gamma = 0.2}, {0, 0}, {0, 2}},
                                                {{.gamma = 0.3}, {0, 2}, {10, 130}}};
  std::vector<double> expected;
  for (const auto& [kernel, own, rest] : groups) {
    const std::vector<int64_t> members(&terms[own.start], &terms[own.start] + own.size);
    for (const int32_t row : std::span(targets).subspan(rest.start, rest.size)) {
      expected.push_back(
          PlainSum(kernel, data, members, std::span(weights).subspan(own.start), data[row]));
    }
  }
  ASSERT_OK_AND_ASSIGN(const auto resident, context().svm().Load(rows, Precision::kFloat64));
  std::vector<double> sums(expected.size(), NAN);
  ASSERT_OK(resident->Evaluate(
      {.groups = groups, .terms = terms, .targets = targets, .weights = weights}, sums, {}));
  EXPECT_THAT(sums, testing::Pointwise(testing::DoubleNear(kDoubleError), expected));
}

INSTANTIATE_FOR_EACH_ARITHMETIC(SvmEvaluateTest);

}  // namespace
}  // namespace ballast::kernels
