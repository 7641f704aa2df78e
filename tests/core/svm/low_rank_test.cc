// Machines with a limit on their support vectors.

#include <cmath>
#include <numeric>
#include <vector>

#include "tests/core/svm/svm_test.h"

namespace ballast::svm {
namespace {

using absl::StatusCode;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::Pointwise;

// Rows whose class is the ring around the origin that they lie in. No plane separates them.
Labelled Rings(int64_t count, int classes, uint64_t seed, int64_t columns = 2) {
  Labelled data = RandomExamples(count, {.columns = columns}, 2, seed);
  for (int64_t i = 0; i < count; ++i) {
    const double square = data.rows[i][0] * data.rows[i][0] + data.rows[i][1] * data.rows[i][1];
    data.classes[i] = classes * std::exp(-square / 2) * (1 - 1e-9);
    data.targets[i] = 1000 + 50 * std::sin(2 * data.rows[i][0]) * data.rows[i][1];
  }
  return data;
}

class SvmLowRankTest : public SvmTest {
 protected:
  double Accuracy(const Fit& fit, const Labelled& trained_on, const Labelled& fresh) {
    const std::vector<int32_t> predicted = Predict(fit, trained_on, fresh.rows).value();
    return std::inner_product(predicted.begin(), predicted.end(), fresh.classes.begin(), 0.0,
                              std::plus(), std::equal_to()) /
           predicted.size();
  }
};

TEST_P(SvmLowRankTest, FewVectorsPredictAboutAsWellAsTheExactMachine) {
  const Labelled data = Rings(3000, 3, 1);
  const Labelled fresh = Rings(2000, 3, 2);
  for (const KernelFunction& kernel :
       {KernelFunction{.gamma = 0.5}, KernelFunction{KernelKind::kPolynomial, 0.5, 1, 2}}) {
    SolverOptions options = {.kernel = kernel};
    ASSERT_OK_AND_ASSIGN(const Fit exact, Train(context(), data.examples(), options));
    options.max_vectors = 90;
    ASSERT_OK_AND_ASSIGN(const Fit fit, Train(context(), data.examples(), options));
    EXPECT_GT(exact.support_rows.size(), 2 * 90);
    EXPECT_THAT(fit.machine.support_counts, ElementsAre(30, 30, 30));
    EXPECT_GT(Accuracy(fit, data, fresh), Accuracy(exact, data, fresh) - 0.01);
    // No machine has a lower primal objective than the exact one.
    EXPECT_LT(fit.objective, exact.objective);
  }
}

// With noisy classes one proximal step is enough, and so the smoothed loss is known.
TEST_P(SvmLowRankTest, TheCoefficientsMinimiseTheSmoothedLossOverAllRows) {
  for (const RowRecipe& recipe : {RowRecipe{}, RowRecipe{.columns = 500, .density = 0.01}}) {
    Labelled data = RandomExamples(1500, recipe, 2, 3);
    for (int i = 0; i < 1500; ++i) {
      data.weights.push_back(1 + i % 3);
      if (i % 4 == 0) data.classes[i] = 1 - data.classes[i];
    }
    const SolverOptions options = {.kernel = {.gamma = 0.2}, .tolerance = 1e-9, .max_vectors = 40};
    ASSERT_OK_AND_ASSIGN(const Fit fit,
                         Train(context(), data.examples(recipe.density < 1), options));
    ASSERT_EQ(fit.rounds, 1);
    const auto sum = [&](int64_t row) {
      return PlainSum(options.kernel, data.rows, fit.support_rows, fit.machine.coefficients,
                      data.rows[row]);
    };
    std::vector<int64_t> all(data.rows.size());
    std::iota(all.begin(), all.end(), 0);
    std::vector<double> pulls(all.size());
    for (const int64_t i : all) {
      const double sign = data.classes[i] == 0 ? 1 : -1;
      const double violation = 1 - sign * (sum(i) - fit.machine.rho[0]);
      pulls[i] = sign * data.weights[i] * std::clamp(violation / 2, 0.0, 1.0);
    }
    EXPECT_NEAR(std::reduce(pulls.begin(), pulls.end()), 0, 1e-3);
    for (const int64_t row : fit.support_rows) {
      EXPECT_NEAR(PlainSum(options.kernel, data.rows, all, pulls, data.rows[row]), sum(row), 2e-3);
    }
  }
}

TEST_P(SvmLowRankTest, ARegressorFollowsItsTargets) {
  const Labelled data = Rings(2000, 2, 4);
  const SolverOptions options = {
      .type = Type::kEpsilonSvr, .c = 30, .epsilon = 1, .folds = 2, .max_vectors = 200};
  ASSERT_OK_AND_ASSIGN(const Fit fit, Train(context(), data.examples(), options));
  EXPECT_EQ(fit.support_rows.size(), 200);
  double error = 0;
  for (int i = 0; i < 2000; ++i) error += std::abs(fit.validation[i] - data.targets[i]) / 2000;
  EXPECT_LT(error, 2);  // A constant would be off by 25.
}

TEST_P(SvmLowRankTest, ASmallClassKeepsAllItsRowsAndProbabilitiesWork) {
  Labelled data = Rings(600, 2, 5);
  for (int i = 0; i < 7; ++i) data.classes[i] = 2;
  ASSERT_OK_AND_ASSIGN(const Fit fit,
                       Train(context(), data.examples(), {.probability = true, .max_vectors = 47}));
  EXPECT_THAT(fit.machine.support_counts, ElementsAre(20, 20, 7));
  EXPECT_LT(fit.machine.prob_a[0], -2);
}

TEST_P(SvmLowRankTest, ALimitThatTheRowsCannotReachGivesTheExactMachine) {
  const Labelled data = Rings(200, 2, 6);
  ASSERT_OK_AND_ASSIGN(const Fit exact, Train(context(), data.examples(), {}));
  ASSERT_OK_AND_ASSIGN(const Fit fit, Train(context(), data.examples(), {.max_vectors = 200}));
  EXPECT_EQ(fit.machine.coefficients, exact.machine.coefficients);
}

TEST_P(SvmLowRankTest, RowsThatDoNotFitTheDevicePassThroughItInBlocks) {
  const Labelled data = Rings(15'000, 2, 7, /*columns=*/8);
  const SolverOptions options = {.kernel = {.gamma = 0.02}, .tolerance = 1e-5, .max_vectors = 16};
  Reopen(TrainingDemand(data.rows.Dense(), 2, options).memory_bytes);
  ASSERT_OK_AND_ASSIGN(const Fit whole, Train(context(), data.examples(), options));
  Reopen(460 * kKiB);  // The rows alone take 469 KiB as floats.
  ASSERT_OK_AND_ASSIGN(const Fit streamed, Train(context(), data.examples(), options));
  EXPECT_EQ(streamed.support_rows, whole.support_rows);
  EXPECT_THAT(streamed.machine.coefficients,
              Pointwise(DoubleNear(0.01), whole.machine.coefficients));
  Reopen(100 * kKiB);
  EXPECT_THAT(Train(context(), data.examples(), options),
              IsError(StatusCode::kResourceExhausted, "training needs"));
}

TEST_P(SvmLowRankTest, RefusesWhatItCannotFitAndObeysALimitOfSteps) {
  const Labelled data = Rings(300, 3, 8);
  const auto expect_refusal = [&](const SolverOptions& options, const char* message) {
    EXPECT_THAT(Train(context(), data.examples(), options),
                IsError(StatusCode::kInvalidArgument, message));
  };
  expect_refusal({.max_vectors = 2}, "must be from 3");
  expect_refusal({.type = Type::kNuSvc, .max_vectors = 9}, "c-svc and epsilon-svr");
  expect_refusal({.kernel = {KernelKind::kLinear}, .max_vectors = 9}, "a linear model");
  expect_refusal({.kernel = {KernelKind::kSigmoid}, .max_vectors = 9}, "needs the RBF kernel");
  EXPECT_THAT(Train(context(), data.examples(), {.limits = {.iterations = 1}, .max_vectors = 30}),
              IsError(StatusCode::kFailedPrecondition, "limit of 1 step "));
}

INSTANTIATE_FOR_EACH_ARITHMETIC(SvmLowRankTest);

}  // namespace
}  // namespace ballast::svm
