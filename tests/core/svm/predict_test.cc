// A row's decision values depend on the machine and the row alone.

#include <cmath>
#include <numeric>
#include <string>
#include <vector>

#include "tests/core/svm/svm_test.h"

namespace ballast::svm {
namespace {

using kernels::MatrixView;

// A regressor with arbitrary coefficients.
Machine MachineOf(const KernelFunction& kernel, int64_t vectors) {
  const TestRows coefficients = RandomRows(1, {.columns = vectors}, 99);
  return {.type = Type::kEpsilonSvr,
          .kernel = kernel,
          .support_counts = {vectors},
          .coefficients = {coefficients[0].begin(), coefficients[0].end()},
          .rho = {0.25}};
}

// Rows of the recipe, but for a few that are far out, fractional, dense or empty.
TestRows MixedRows(int64_t count, const RowRecipe& recipe) {
  const TestRows plain = RandomRows(count, recipe, 5);
  std::vector<double> values;
  for (int64_t row = 0; row < count; ++row) {
    for (const double value : plain[row]) {
      const std::array odd = {value * 3, value * 1e4, value * 1.1, value + 0.01, 0.0};
      values.push_back(row % 2 == 1 && row / 2 < odd.size() ? odd[row / 2] : value);
    }
  }
  return {recipe.columns, values};
}

class SvmPredictTest : public SvmTest {
 protected:
  void ExpectRight(const Machine& machine, const TestRows& vectors, const TestRows& rows,
                   std::span<const double> decisions) {
    std::vector<int64_t> all(vectors.size());
    std::iota(all.begin(), all.end(), 0);
    // Float32's noise grows with the length of the coefficients.
    const double noise = 1e-6 * std::sqrt(std::max<double>(vectors.size(), 1e4));
    for (size_t row = 0; row < decisions.size(); ++row) {
      const double sum = PlainSum(machine.kernel, vectors, all, machine.coefficients, rows[row]);
      EXPECT_NEAR(decisions[row], sum - machine.rho[0], noise + 1e-9 * std::abs(sum)) << row;
    }
  }

  // The rows may be wider or narrower than the vectors.
  void ExpectIndependent(const RowRecipe& recipe, int64_t more_columns = 0) {
    SCOPED_TRACE(std::to_string(recipe.columns) + " columns");
    const TestRows vectors = RandomRows(140, recipe, 4);
    RowRecipe wider = recipe;
    wider.columns += more_columns;
    const TestRows rows = MixedRows(40, wider);
    const MatrixView model = recipe.density < 1 ? vectors.Sparse() : vectors.Dense();
    const double gamma = 0.5 / (recipe.columns * recipe.density);
    for (const KernelKind kind : {KernelKind::kRbf, KernelKind::kPolynomial}) {
      if (recipe.offset != 0 && kind != KernelKind::kRbf) continue;
      const Machine machine = MachineOf({kind, gamma, 0.5, 2}, vectors.size());
      ASSERT_OK_AND_ASSIGN(const auto together, Decide(context(), machine, model, rows.Dense()));
      ExpectRight(machine, vectors, rows, together);
      ASSERT_OK_AND_ASSIGN(const auto sparse, Decide(context(), machine, model, rows.Sparse()));
      EXPECT_EQ(sparse, together);
      for (int64_t row = 0; row < 12; ++row) {
        ASSERT_OK_AND_ASSIGN(const auto alone,
                             Decide(context(), machine, model, rows.Dense().Slice(row, row + 1)));
        EXPECT_EQ(alone[0], together[row]) << row;
      }
    }
  }
};

TEST_P(SvmPredictTest, OutlyingVectorsCountOnlyForTheRowsNearThem) {
  for (const RowRecipe recipe : {RowRecipe{}, {.columns = 200, .density = 0.02}}) {
    const TestRows vectors = WithOutliers(RandomRows(140, recipe, 4));
    const TestRows rows = WithOutliers(MixedRows(40, recipe));
    const MatrixView model = recipe.density < 1 ? vectors.Sparse() : vectors.Dense();
    const Machine machine = MachineOf({.gamma = 0.1}, vectors.size());
    ASSERT_OK_AND_ASSIGN(const auto together, Decide(context(), machine, model, rows.Dense()));
    ExpectRight(machine, vectors, rows, together);
    ASSERT_OK_AND_ASSIGN(const auto alone,
                         Decide(context(), machine, model, rows.Dense().Slice(0, 1)));
    EXPECT_EQ(alone[0], together[0]);
  }
}

TEST_P(SvmPredictTest, DenseRows) {
  for (const int columns : {3, 28, 45, 100}) ExpectIndependent({.columns = columns});
  ExpectIndependent({.offset = 1e6});
}

TEST_P(SvmPredictTest, WholeNumbers) {
  ExpectIndependent({.columns = 100, .whole = true});
  ExpectIndependent({.columns = 100, .density = 0.1, .whole = true});
}

TEST_P(SvmPredictTest, SparseRows) {
  ExpectIndependent({.columns = 100, .density = 0.1});
  ExpectIndependent({.columns = 3000, .density = 0.003});
}

TEST_P(SvmPredictTest, RowsOfAnotherWidth) {
  ExpectIndependent({.columns = 8}, 3);
  ExpectIndependent({.columns = 8}, -3);
  ExpectIndependent({.columns = 1000, .density = 0.005}, 500);
}

TEST_P(SvmPredictTest, ABatchThatFillsAGpu) {
  const TestRows vectors = RandomRows(200, {.columns = 3}, 1);
  const TestRows rows = RandomRows(34'000, {.columns = 3}, 2);
  for (const KernelKind kind : {KernelKind::kRbf, KernelKind::kLinear}) {
    const Machine machine = MachineOf({kind, 0.3}, vectors.size());
    ASSERT_OK_AND_ASSIGN(const auto all, Decide(context(), machine, vectors.Dense(), rows.Dense()));
    ASSERT_OK_AND_ASSIGN(const auto few, Decide(context(), machine, vectors.Dense(),
                                                rows.Dense().Slice(33'950, 34'000)));
    EXPECT_THAT(std::span(all).last(50), testing::ElementsAreArray(few));
  }
}

TEST_P(SvmPredictTest, BlocksThatTheMemoryLimits) {
  for (const RowRecipe& recipe : {RowRecipe{.columns = 40}, {.columns = 900, .density = 0.01}}) {
    Reopen(kDefaultBudget);
    const TestRows vectors = RandomRows(50, recipe, 1);
    const TestRows rows = MixedRows(300, recipe);
    const Machine machine = MachineOf({.gamma = 0.05}, vectors.size());
    const auto decide = [&] { return Decide(context(), machine, vectors.Sparse(), rows.Sparse()); };
    ASSERT_OK_AND_ASSIGN(const auto roomy, decide());
    int64_t budget = 8 * kKiB;
    do {
      Reopen(budget += budget / 20, /*threads=*/3);
    } while (absl::IsResourceExhausted(decide().status()));
    ASSERT_OK_AND_ASSIGN(const auto tight, decide());
    EXPECT_EQ(tight, roomy);
  }
}

TEST_P(SvmPredictTest, ClassesOfVeryManyVectors) {
  const TestRows vectors = RandomRows(270'001, {.columns = 1}, 1);
  const TestRows rows = RandomRows(2, {.columns = 1}, 2);
  Machine machine = MachineOf({.gamma = 20}, vectors.size());
  machine.type = Type::kCSvc;
  machine.support_counts = {135'000, 135'001};
  ASSERT_OK_AND_ASSIGN(const auto both, Decide(context(), machine, vectors.Dense(), rows.Dense()));
  ExpectRight(machine, vectors, rows, both);
}

INSTANTIATE_FOR_EACH_ARITHMETIC(SvmPredictTest);

}  // namespace
}  // namespace ballast::svm
