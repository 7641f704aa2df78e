// The linear solver, held to the optimality conditions in plain float64.

#include <array>
#include <cmath>
#include <numeric>
#include <random>
#include <vector>

#include "core/svm/linear/weights.h"
#include "core/svm/newton/cholesky.h"
#include "tests/core/svm/svm_test.h"

namespace ballast::svm {
namespace {

using absl::StatusCode;
using testing::DoubleNear;
using testing::Pointwise;

constexpr KernelFunction kLinear = {KernelKind::kLinear};
// This is the same function, but the general solver fits it.
constexpr KernelFunction kFirstDegree = {KernelKind::kPolynomial, 1, 0, 1};

class SvmLinearTest : public SvmTest {
 protected:
  // Checks a C-SVC of two classes against the definition.
  static void ExpectOptimal(const Labelled& data, const SolverOptions& options, const Fit& fit) {
    std::vector<double> coefficients(data.rows.size());
    std::vector<double> weights(data.rows.columns());
    double sizes = 0;
    for (size_t v = 0; v < fit.support_rows.size(); ++v) {
      const double b = coefficients[fit.support_rows[v]] = fit.machine.coefficients[v];
      const auto row = data.rows[fit.support_rows[v]];
      for (size_t c = 0; c < row.size(); ++c) weights[c] += b * row[c];
      sizes += std::abs(b);
    }
    EXPECT_NEAR(std::reduce(coefficients.begin(), coefficients.end()), 0, 1e-10 * sizes);
    double worst = 0;
    for (int64_t i = 0; i < data.rows.size(); ++i) {
      const double sign = data.classes[i] == 0 ? 1 : -1;
      const double bound = options.c * (data.weights.empty() ? 1 : data.weights[i]);
      const double margin = sign * std::inner_product(weights.begin(), weights.end(),
                                                      data.rows[i].begin(), -fit.machine.rho[0]);
      const double alpha = sign * coefficients[i];
      ASSERT_TRUE(alpha >= 0 && alpha <= bound) << i;
      if (alpha > 0) worst = std::max(worst, margin - 1);
      if (alpha < bound) worst = std::max(worst, 1 - margin);
    }
    EXPECT_LT(worst, options.tolerance);
  }

  void ExpectSolved(const Labelled& data, const SolverOptions& options, bool sparse = false) {
    ASSERT_OK_AND_ASSIGN(const Fit fit, Train(context(), data.examples(sparse), options));
    ExpectOptimal(data, options, fit);
  }
};

TEST_P(SvmLinearTest, SolvesEveryShapeOfRowsForSmallAndLargeC) {
  for (const RowRecipe& recipe :
       {RowRecipe{.columns = 1}, RowRecipe{.columns = 40}, RowRecipe{.columns = 4, .whole = true},
        RowRecipe{.columns = 150, .density = 0.1}, RowRecipe{.columns = 3000, .density = 0.002},
        RowRecipe{.columns = 700}}) {
    const Labelled data = RandomExamples(600, recipe, 2, 1);
    for (const double c : {1e-4, 1.0, 1e3}) {
      SCOPED_TRACE(testing::Message() << recipe.columns << " columns, C = " << c);
      ExpectSolved(data, {.kernel = kLinear, .c = c}, recipe.density < 1);
    }
  }
}

// These have enough values for the device to take the products.
TEST_P(SvmLinearTest, SolvesLargeProblemsInFewSteps) {
  for (const RowRecipe& recipe : {RowRecipe{.columns = 20}, {.columns = 100, .density = 0.2}}) {
    const Labelled data = RandomExamples(40'000, recipe, 2, 2);
    const SolverOptions options = {.kernel = kLinear, .c = 10, .limits = {.iterations = 200}};
    ExpectSolved(data, options, recipe.density < 1);
  }
}

// Counts of words, in documents of very different lengths, some of which recur with both labels.
Labelled WordCounts(int rows, int words, int longest) {
  std::mt19937 random(1);
  const auto below = [&](int most) {
    return static_cast<int>(std::pow(most, std::uniform_real_distribution()(random)));
  };
  std::vector<double> counts(int64_t{rows} * words);
  std::vector<int32_t> classes(rows);
  for (int row = 0; row < rows; ++row) {
    double* own = &counts[int64_t{row} * words];
    classes[row] = row % 2;
    if (row % 20 == 1) {
      std::copy_n(own - words, words, own);
      continue;
    }
    for (int left = 3 * below(longest); left > 0; --left) ++own[below(words)];
  }
  return {.rows = TestRows(words, std::move(counts)), .classes = std::move(classes)};
}

// These have enough values for a device to start with Newton's method.
TEST_P(SvmLinearTest, SolvesWordCounts) {
  ExpectSolved(WordCounts(3000, 3000, 2000), {.kernel = kLinear, .c = 1e-3}, /*sparse=*/true);
}

TEST_P(SvmLinearTest, ASmallCThatPutsEveryRowOnABoundTakesFewSteps) {
  const Labelled data = RandomExamples(2001, {.columns = 3000, .density = 0.005}, 2, 6);
  for (const double c : {1e-5, 1e-4, 1e-3}) {
    ExpectSolved(data, {.kernel = kLinear, .c = c, .limits = {.iterations = 500}}, /*sparse=*/true);
  }
}

TEST_P(SvmLinearTest, LeavesWordCountsAtALargeCToTheGeneralSolver) {
  const Labelled data = WordCounts(200, 3000, 200);
  SolverOptions options = {.kernel = kLinear, .c = 1e4};
  ASSERT_OK_AND_ASSIGN(const Fit fit, Train(context(), data.examples(/*sparse=*/true), options));
  ExpectOptimal(data, options, fit);
  options.kernel = kFirstDegree;
  ASSERT_OK_AND_ASSIGN(const Fit general,
                       Train(context(), data.examples(/*sparse=*/true), options));
  EXPECT_EQ(fit.iterations, general.iterations);
}

TEST_P(SvmLinearTest, SolvesUnscaledRowsUnevenWeightsAndTightTolerances) {
  ExpectSolved(RandomExamples(2000, {.scale = 1000, .offset = 5000}, 2, 3), {.kernel = kLinear});
  ExpectSolved(RandomExamples(2000, {.scale = 1e-4}, 2, 3), {.kernel = kLinear});
  Labelled data = RandomExamples(2000, {}, 2, 4);
  ExpectSolved(data, {.kernel = kLinear, .tolerance = 1e-9});
  for (int i = 0; i < 2000; ++i) data.weights.push_back(std::pow(10, i % 7 - 3) * (i % 11 != 0));
  ExpectSolved(data, {.kernel = kLinear});
}

TEST_P(SvmLinearTest, AgreesWithTheGeneralSolverOnEveryTypeWithFoldsAndProbabilities) {
  ASSERT_OK_AND_ASSIGN(
      const auto cpu,
      FindTestDevice(kernels::Backend::kCpu)->CreateContext(kDefaultBudget, context().pool()));
  for (const RowRecipe& recipe : {RowRecipe{}, RowRecipe{.columns = 400, .density = 0.03}}) {
    const Labelled data = RandomExamples(150, recipe, 3, 5);
    for (const Type type : {Type::kCSvc, Type::kNuSvc, Type::kEpsilonSvr, Type::kNuSvr}) {
      SCOPED_TRACE(testing::Message() << recipe.columns << ", type " << static_cast<int>(type));
      SolverOptions options = {.type = type, .kernel = kLinear, .nu = 0.6, .tolerance = 1e-7};
      options.probability = IsClassifier(type);
      options.folds = IsClassifier(type) ? 0 : 3;
      ASSERT_OK_AND_ASSIGN(const Fit fit, Train(context(), data.examples(), options));
      options.kernel = kFirstDegree;
      ASSERT_OK_AND_ASSIGN(const Fit general, Train(*cpu, data.examples(), options));
      EXPECT_NEAR(fit.objective, general.objective, 1e-5 * std::abs(general.objective));
      EXPECT_THAT(fit.machine.prob_a, Pointwise(DoubleNear(1e-3), general.machine.prob_a));
      EXPECT_THAT(fit.validation, Pointwise(DoubleNear(1e-3), general.validation));
      ASSERT_OK_AND_ASSIGN(const auto decisions, Decisions(fit, data, data.rows));
      ASSERT_OK_AND_ASSIGN(const auto expected, Decisions(general, data, data.rows));
      EXPECT_THAT(decisions, Pointwise(DoubleNear(2e-3), expected));
    }
  }
}

TEST_P(SvmLinearTest, GivesTheSameBitsWithAnyNumberOfThreads) {
  const Labelled data = RandomExamples(70'000, {.columns = 8}, 2, 6);
  ASSERT_OK_AND_ASSIGN(const Fit first, Train(context(), data.examples(), {.kernel = kLinear}));
  Reopen(kDefaultBudget, 5);
  ASSERT_OK_AND_ASSIGN(const Fit second, Train(context(), data.examples(), {.kernel = kLinear}));
  EXPECT_TRUE(first.machine.coefficients == second.machine.coefficients);
  EXPECT_EQ(first.machine.rho, second.machine.rho);
}

TEST_P(SvmLinearTest, ObeysItsLimitsItsBudgetAndACancellation) {
  const Labelled data = RandomExamples(30'000, {.columns = 20}, 2, 7);
  SolverOptions options = {.kernel = kLinear};
  Reopen(TrainingDemand(data.rows.Dense(), 2, options).memory_bytes);
  ASSERT_OK_AND_ASSIGN(const Fit solved, Train(context(), data.examples(), options));
  options.limits.iterations = 4;
  EXPECT_THAT(Train(context(), data.examples(), options),
              IsError(StatusCode::kFailedPrecondition, "limit of 4 steps"));
  options.limits.keep_unconverged = true;
  ASSERT_OK_AND_ASSIGN(const Fit kept, Train(context(), data.examples(), options));
  EXPECT_FALSE(kept.converged);
  EXPECT_NEAR(kept.objective, solved.objective, -0.02 * solved.objective);

  int reports = 0;
  const Progress cancel([&](double /*fraction*/) {
    return ++reports < 10 ? absl::OkStatus() : absl::CancelledError("enough");
  });
  EXPECT_THAT(Train(context(), data.examples(), {.kernel = kLinear, .progress = cancel}),
              IsError(StatusCode::kCancelled, "enough"));
  Reopen(kMiB);
  EXPECT_THAT(Train(context(), data.examples(), {.kernel = kLinear}),
              IsError(StatusCode::kResourceExhausted, "training needs"));
}

TEST_P(SvmLinearTest, WeightVectorsGiveTheMachinesDecisionValues) {
  const Labelled data = RandomExamples(400, {.columns = 12, .density = 0.7}, 4, 8);
  for (const Type type : kTypes) {
    ASSERT_OK_AND_ASSIGN(const Fit fit, Train(context(), data.examples(),
                                              {.type = type, .kernel = kLinear, .nu = 0.7}));
    Fit general = fit;
    general.machine.kernel = kFirstDegree;
    ASSERT_OK_AND_ASSIGN(const auto expected, Decisions(general, data, data.rows));
    const std::vector<int32_t> support(fit.support_rows.begin(), fit.support_rows.end());
    for (const kernels::MatrixView& rows : {data.rows.Dense(), data.rows.Sparse()}) {
      const auto weights = ToWeights(fit.machine, rows, support, context().pool());
      ASSERT_TRUE(weights);
      EXPECT_EQ(weights->vectors().rows, IsClassifier(type) ? 6 : 1);
      ASSERT_OK_AND_ASSIGN(const auto found,
                           Decide(context(), weights->machine, weights->vectors(), rows));
      EXPECT_THAT(found, Pointwise(DoubleNear(1e-3), expected));
    }
    EXPECT_FALSE(ToWeights(general.machine, data.rows.Dense(), support, context().pool()));
  }
}

TEST_P(SvmLinearTest, CholeskySolvesASystemOfSeveralBlocks) {
  kernels::Algebra& algebra = context().svm().algebra();
  for (const int64_t size : {1, 33, 1100}) {
    // The matrix has min(i, j) + 1 in row i and column j, and 2 more on its diagonal.
    std::vector<double> matrix(size * size, NAN);
    std::vector<double> expected(size);
    std::vector<double> vector(size);
    for (int64_t i = 0; i < size; ++i) expected[i] = std::cos(i);
    for (int64_t i = 0; i < size; ++i) {
      std::iota(&matrix[i * size], &matrix[i * size + i] + 1, 1);
      vector[i] = 2 * expected[i];
      for (int64_t j = 0; j < size; ++j) vector[i] += (std::min(i, j) + 1) * expected[j];
    }
    ASSERT_OK_AND_ASSIGN(Cholesky factor, Cholesky::Create(algebra, size));
    ASSERT_OK(algebra.Write(matrix, *factor.matrix().array));
    ASSERT_OK(factor.Factor(std::vector<double>(size, 2), {}));
    ASSERT_OK(factor.Solve(vector));
    EXPECT_THAT(vector, Pointwise(DoubleNear(1e-7), expected));
  }
}

INSTANTIATE_FOR_EACH_ARITHMETIC(SvmLinearTest);

}  // namespace
}  // namespace ballast::svm
