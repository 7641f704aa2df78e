// Checks fitted machines against the optimality conditions, recomputed in plain float64.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "core/svm/smo/large_problem.h"
#include "tests/core/svm/svm_test.h"

namespace ballast::svm {
namespace {

// The coefficient of every row in the pair (a, b).
std::vector<double> PairCoefficients(const Labelled& data, const Fit& fit, int a, int b) {
  std::vector<double> coefficients(data.rows.size());
  const int64_t vectors = fit.support_rows.size();
  for (int64_t v = 0; v < vectors; ++v) {
    const int64_t row = fit.support_rows[v];
    if (data.classes[row] == a) coefficients[row] = fit.machine.coefficients[(b - 1) * vectors + v];
    if (data.classes[row] == b) coefficients[row] = fit.machine.coefficients[a * vectors + v];
  }
  return coefficients;
}

// Returns the pair's objective.
double ExpectOptimalPair(const Labelled& data, const SolverOptions& options, const Fit& fit, int a,
                         int b, double rho) {
  const double slack = 1.1 * options.tolerance;
  const std::vector<double> coefficients = PairCoefficients(data, fit, a, b);
  EXPECT_NEAR(std::accumulate(coefficients.begin(), coefficients.end(), 0.0), 0, 1e-11 * options.c);
  std::vector<double> of_vectors(fit.support_rows.size());
  std::ranges::transform(fit.support_rows, of_vectors.begin(),
                         [&](int64_t row) { return coefficients[row]; });
  double objective = 0;
  for (int64_t row = 0; row < data.rows.size(); ++row) {
    const int label = data.classes[row];
    if (label != a && label != b) continue;
    const double sign = label == a ? 1 : -1;
    const double alpha = sign * coefficients[row];
    const double bound = (data.weights.empty() ? 1 : data.weights[row]) * options.c *
                         (options.class_weights.empty() ? 1 : options.class_weights[label]);
    const double sum =
        PlainSum(options.kernel, data.rows, fit.support_rows, of_vectors, data.rows[row]);
    const double margin = sign * (sum - rho);
    EXPECT_TRUE(alpha >= 0 && alpha <= bound) << row;
    EXPECT_TRUE(alpha == bound || margin >= 1 - slack) << row << ": " << margin;
    EXPECT_TRUE(alpha == 0 || margin <= 1 + slack) << row << ": " << margin;
    objective += coefficients[row] * sum / 2 - alpha;
  }
  return objective;
}

class SvmOptimalityTest : public SvmTest {
 protected:
  void ExpectOptimal(const Labelled& data, const SolverOptions& options, bool sparse = false) {
    ASSERT_OK_AND_ASSIGN(const Fit fit, Train(context(), data.examples(sparse), options));
    precision_ = fit.precision;
    double objective = 0;
    for (int a = 0, pair = 0; a < data.class_count(); ++a) {
      for (int b = a + 1; b < data.class_count(); ++b) {
        objective += ExpectOptimalPair(data, options, fit, a, b, fit.machine.rho[pair++]);
      }
    }
    EXPECT_NEAR(fit.objective, objective, 1e-6 * std::abs(objective));
    EXPECT_LT(fit.gap, options.tolerance);
    EXPECT_TRUE(std::ranges::is_sorted(
        fit.support_rows, {}, [&](int64_t row) { return std::pair(data.classes[row], row); }));
  }

  kernels::Precision precision_ = {};  // Of the last fit.
};

TEST_P(SvmOptimalityTest, MoreRowsThanAWorkingSet) {
  ExpectOptimal(RandomExamples(3000, {}, 2, 1), {.kernel = {.gamma = 0.5}, .c = 4});
}

TEST_P(SvmOptimalityTest, ManyRowsAndFewVectors) {
  Labelled data = RandomExamples(40'000, {.columns = 2}, 2, 11);
  for (int64_t row = 0; row < data.rows.size(); ++row) data.classes[row] = data.rows[row][0] > 2.7;
  ExpectOptimal(data, {.kernel = {.gamma = 0.5}});
}

TEST_P(SvmOptimalityTest, ClassAndRowWeights) {
  Labelled data = RandomExamples(400, {}, 4, 2);
  for (int row = 0; row < data.rows.size(); ++row) data.weights.push_back(row % 4 * 0.7);
  ExpectOptimal(data, {.kernel = {.gamma = 0.2}, .class_weights = {0.1, 3, 1, 20}});
}

TEST_P(SvmOptimalityTest, ARareClass) {
  Labelled data = RandomExamples(1500, {}, 2, 3);
  std::ranges::fill(data.classes, 0);
  data.classes[1024] = 1;
  ExpectOptimal(data, {.kernel = {.gamma = 0.2}, .c = 10});
}

TEST_P(SvmOptimalityTest, ManyCopiesOfAFewRows) {
  ExpectOptimal(RandomExamples(1500, {.columns = 2, .whole = true}, 2, 4),
                {.kernel = {.gamma = 1}});
}

TEST_P(SvmOptimalityTest, WideSparseRows) {
  const Labelled data = RandomExamples(120, {.columns = 3000, .density = 0.004}, 3, 5);
  ExpectOptimal(data, {.kernel = {.gamma = 0.05}}, /*sparse=*/true);
  ExpectOptimal(data, {.kernel = {.kind = KernelKind::kLinear}}, /*sparse=*/true);
}

TEST_P(SvmOptimalityTest, ATimeColumn) {
  ExpectOptimal(RandomExamples(300, {.offset = 1.7e9}, 2, 6), {.kernel = {.gamma = 0.2}});
}

TEST_P(SvmOptimalityTest, OutliersLeaveTheOtherRowsInFloat32) {
  for (const RowRecipe recipe : {RowRecipe{}, {.offset = 1e6}, {.columns = 200, .density = 0.02}}) {
    Labelled data = RandomExamples(400, recipe, 3, 12);
    data.rows = WithOutliers(data.rows);
    ExpectOptimal(data, {.kernel = {.gamma = 0.2}}, /*sparse=*/recipe.density < 1);
    EXPECT_EQ(precision_, kernels::Precision::kFloat32);
  }
}

TEST_P(SvmOptimalityTest, FoldsScoreOutliersAsFloat64Does) {
  Labelled data = RandomExamples(200, {}, 2, 13);
  data.rows = WithOutliers(data.rows);
  SolverOptions options = {.type = Type::kEpsilonSvr, .kernel = {.gamma = 0.2}, .folds = 3};
  ASSERT_OK_AND_ASSIGN(const Fit single, Train(context(), data.examples(), options));
  options.tolerance = 1e-8;
  ASSERT_OK_AND_ASSIGN(const Fit wide, Train(context(), data.examples(), options));
  EXPECT_EQ(single.precision, kernels::Precision::kFloat32);
  EXPECT_EQ(wide.precision, kernels::Precision::kFloat64);
  EXPECT_THAT(single.validation, testing::Pointwise(testing::DoubleNear(5e-3), wide.validation));
}

// The estimate of the noise rules out float32 in both cases, but only the second needs more.
TEST_P(SvmOptimalityTest, ALargeProblemTakesFloat64OnlyIfItsGradientsNeedIt) {
  const int64_t rows = LargeSizes::For(context().device()).large;
  Labelled data = RandomExamples(rows, {.columns = 2}, 2, 11);
  for (int64_t row = 0; row < rows; ++row) data.classes[row] = data.rows[row][0] > 3.3;
  const double length = std::sqrt(2.0 * std::ranges::count(data.classes, 1));
  SolverOptions options = {.kernel = {.gamma = 0.5}, .tolerance = 1e-2};
  options.c = 1e8 * options.tolerance / length;
  data.weights.assign(rows, 1);
  for (int64_t row = 0; row < rows; ++row) {
    if (std::abs(data.rows[row][0] - 3.3) < 0.2) data.weights[row] = 1 / options.c;
  }
  ExpectOptimal(data, options);
  EXPECT_EQ(precision_, kernels::Precision::kFloat32);
  data.weights.clear();
  ExpectOptimal(data, {.kernel = {.gamma = 0.5}, .c = 40 / length, .tolerance = 1e-7});
  EXPECT_EQ(precision_, kernels::Precision::kFloat64);
}

TEST_P(SvmOptimalityTest, AToleranceBeyondFloat32) {
  ExpectOptimal(RandomExamples(300, {}, 2, 7), {.kernel = {.gamma = 0.2}, .tolerance = 1e-10});
}

TEST_P(SvmOptimalityTest, ExtremeCosts) {
  const Labelled data = RandomExamples(100, {}, 2, 8);
  ExpectOptimal(data, {.kernel = {.gamma = 0.5}, .c = 1e-20});
  ExpectOptimal(data, {.kernel = {.gamma = 0.5}, .c = 1e20});
}

TEST_P(SvmOptimalityTest, ExtremeScales) {
  for (const double scale : {1e-30, 1e30}) {
    const Labelled data = RandomExamples(100, {.scale = scale}, 2, 9);
    const SolverOptions options = {.kernel = {.gamma = 0.2 / scale / scale}};
    if (context().device().has_float64) {
      ExpectOptimal(data, options);
    } else {
      EXPECT_THAT(Train(context(), data.examples(), options),
                  IsError(absl::StatusCode::kOutOfRange, "a device without float64"));
    }
  }
}

TEST_P(SvmOptimalityTest, MorePairsThanABatch) {
  ExpectOptimal(RandomExamples(150, {.columns = 2}, 47, 10), {.kernel = {.gamma = 1}});
}

INSTANTIATE_FOR_EACH_ARITHMETIC(SvmOptimalityTest);

}  // namespace
}  // namespace ballast::svm
