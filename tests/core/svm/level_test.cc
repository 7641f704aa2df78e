// Rho, where rounding or the solver's gap could throw it off.

#include <cmath>
#include <numeric>
#include <vector>

#include "tests/core/svm/svm_test.h"

namespace ballast::svm {
namespace {

class SvmLevelTest : public SvmTest {
 protected:
  // The share of the rows that a machine of one class puts outside.
  double ShareOutside(const Fit& fit, const Labelled& data, const TestRows& rows) {
    const auto decisions = Decisions(fit, data, rows);
    EXPECT_OK(decisions);
    if (!decisions.ok()) return NAN;
    return std::ranges::count_if(*decisions, [](double d) { return d <= 0; }) / (1.0 * rows.size());
  }
};

// With so small a C every coefficient is at its bound. Each row then limits rho from one side.
TEST_P(SvmLevelTest, BalancedWeightsLeaveRhoInTheMiddleOfItsRange) {
  for (int few = 11; few < 40; few += 3) {
    Labelled data = RandomExamples(97, {.columns = 2}, 2, few);
    std::vector<int64_t> all(data.rows.size());
    std::iota(all.begin(), all.end(), 0);
    std::vector<double> signs;
    std::vector<double> coefficients;
    for (const int64_t row : all) {
      data.classes[row] = row >= few;
      signs.push_back(row < few ? 1 : -1);
      data.targets[row] = signs.back();
      data.weights.push_back(all.size() / (2.0 * (row < few ? few : all.size() - few)));
      coefficients.push_back(0.01 * signs.back() * data.weights.back());
    }
    const KernelFunction kernel = {.gamma = 0.5};
    double low = -INFINITY;
    double high = INFINITY;
    for (const int64_t row : all) {
      const double edge =
          PlainSum(kernel, data.rows, all, coefficients, data.rows[row]) - signs[row];
      row < few ? low = std::max(low, edge) : high = std::min(high, edge);
    }
    ASSERT_LT(low + 1, high);
    for (const Type type : {Type::kCSvc, Type::kEpsilonSvr}) {
      ASSERT_OK_AND_ASSIGN(const Fit fit, Train(context(), data.examples(),
                                                {.type = type, .kernel = kernel, .c = 0.01}));
      EXPECT_NEAR(fit.machine.rho[0], (low + high) / 2, 1e-6) << few;
      EXPECT_EQ(fit.outcomes[0].bounded_vectors, all.size());
    }
  }
}

// The weights of the three lowest rows add up to the sum that nu asks for, but for its rounding.
TEST_P(SvmLevelTest, AResidueIsNoSupportVector) {
  const Labelled data = {.rows = TestRows(1, {9, 1, 2, 8, 3, 7}),
                         .classes = {0},
                         .weights = {1.3, 1.1, 1.2, 1.9, 1.4, 1.7}};
  ASSERT_OK_AND_ASSIGN(
      const Fit fit,
      Train(context(), data.examples(),
            {.type = Type::kOneClass, .kernel = {KernelKind::kLinear}, .nu = 3.7 / 8.6}));
  EXPECT_THAT(fit.support_rows, testing::ElementsAre(1, 2, 4));
  EXPECT_NEAR(fit.machine.rho[0], 7.7 * (3 + 7) / 2, 1e-3);
}

TEST_P(SvmLevelTest, OneClassPutsAtMostNuOfRepeatedRowsOutside) {
  for (const int count : {300, 1500}) {
    const Labelled data = RandomExamples(count, {.columns = 2, .scale = 0.5, .whole = true}, 1, 3);
    for (const double nu : {0.01, 0.05, 0.5}) {
      for (const KernelFunction& kernel :
           {KernelFunction{.gamma = 0.7}, {.gamma = 30}, {KernelKind::kPolynomial, 0.5, 1, 2}}) {
        ASSERT_OK_AND_ASSIGN(const Fit fit,
                             Train(context(), data.examples(),
                                   {.type = Type::kOneClass, .kernel = kernel, .nu = nu}));
        EXPECT_LE(ShareOutside(fit, data, data.rows), nu) << count << " " << kernel.gamma;
      }
    }
  }
}

TEST_P(SvmLevelTest, OneClassOfEqualRowsHoldsThemAll) {
  const Labelled data = RandomExamples(50, {.scale = 0, .offset = 0.1}, 1, 1);
  ASSERT_OK_AND_ASSIGN(const Fit fit, Train(context(), data.examples(), {.type = Type::kOneClass}));
  EXPECT_EQ(ShareOutside(fit, data, data.rows), 0);
}

// Below one row's share, nu only scales the machine.
TEST_P(SvmLevelTest, ATinyNuHoldsEveryRowAndLittleElse) {
  const Labelled data = RandomExamples(400, {.columns = 2}, 1, 2);
  const TestRows fresh = RandomRows(200, {.columns = 2}, 3);
  const TestRows far = RandomRows(50, {.columns = 2, .offset = 9}, 4);
  for (const double nu : {1e-3, 1e-6, 1e-12}) {
    SolverOptions options = {.type = Type::kOneClass, .kernel = {.gamma = 0.3}, .nu = nu};
    ASSERT_OK_AND_ASSIGN(const Fit fit, Train(context(), data.examples(), options));
    EXPECT_EQ(ShareOutside(fit, data, data.rows), 0) << nu;
    EXPECT_LT(ShareOutside(fit, data, fresh), 0.1) << nu;
    EXPECT_EQ(ShareOutside(fit, data, far), 1) << nu;
  }
}

// Rho is then about nu, and so below the tolerance.
TEST_P(SvmLevelTest, ANarrowKernelStillHasAnOutside) {
  const Labelled data = RandomExamples(1500, {.columns = 6}, 1, 2);
  ASSERT_OK_AND_ASSIGN(const Fit fit,
                       Train(context(), data.examples(),
                             {.type = Type::kOneClass, .kernel = {.gamma = 20}, .nu = 7e-4}));
  EXPECT_EQ(ShareOutside(fit, data, data.rows), 0);
  EXPECT_GT(ShareOutside(fit, data, RandomRows(100, {.columns = 6}, 3)), 0.95);
}

TEST_P(SvmLevelTest, OneClassHasProbabilitiesWithEveryRowOnItsBoundary) {
  const Labelled data = RandomExamples(60, {.columns = 6}, 1, 2);
  ASSERT_OK_AND_ASSIGN(
      const Fit fit, Train(context(), data.examples(),
                           {.type = Type::kOneClass, .kernel = {.gamma = 5}, .probability = true}));
  EXPECT_EQ(ShareOutside(fit, data, data.rows), 0);
  ASSERT_THAT(fit.machine.density_marks, testing::SizeIs(kDensityMarks));
  EXPECT_LT(fit.machine.density_marks.front(), 0);
  EXPECT_GT(fit.machine.density_marks.back(), 0);
}

INSTANTIATE_FOR_EACH_ARITHMETIC(SvmLevelTest);

}  // namespace
}  // namespace ballast::svm
