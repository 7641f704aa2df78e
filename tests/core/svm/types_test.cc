// The types other than C-SVC against their optimality conditions, recomputed in plain float64, and
// precomputed kernels.

#include <cmath>
#include <numeric>
#include <vector>

#include "tests/core/svm/svm_test.h"

namespace ballast::svm {
namespace {

using absl::StatusCode;
using testing::DoubleNear;
using testing::Pointwise;

// Each row's kernel values against `basis`, after its serial number.
TestRows Precomputed(const KernelFunction& kernel, const TestRows& rows, const TestRows& basis) {
  std::vector<double> values;
  for (int64_t row = 0; row < rows.size(); ++row) {
    values.push_back(row + 1);
    for (int64_t b = 0; b < basis.size(); ++b) {
      values.push_back(PlainKernel(kernel, rows[row], basis[b]));
    }
  }
  return {basis.size() + 1, values};
}

class SvmTypesTest : public SvmTest {
 protected:
  // Each row wants its decision value on one side of an edge, or for regression between two. Its
  // coefficient is 0 if that holds, and at its bound if it does not.
  void ExpectOptimal(const Labelled& data, const SolverOptions& options) {
    SCOPED_TRACE(static_cast<int>(options.type));
    ASSERT_OK_AND_ASSIGN(const Fit fit, Train(context(), data.examples(), options));
    const Outcome& outcome = fit.outcomes[0];
    const Type type = options.type;
    const double scale = type == Type::kNuSvc ? outcome.equivalent : 1;
    const double tube = type == Type::kNuSvr ? outcome.equivalent : options.epsilon;
    const double slack = 1.1 * options.tolerance * scale;
    std::vector<double> coefficients(data.rows.size());
    for (size_t v = 0; v < fit.support_rows.size(); ++v) {
      coefficients[fit.support_rows[v]] = fit.machine.coefficients[v];
    }
    double bounds = 0;
    double sizes = 0;
    int64_t bounded = 0;
    for (int64_t row = 0; row < data.rows.size(); ++row) {
      const double bound =
          (data.weights.empty() ? 1 : data.weights[row]) * (IsRegressor(type) ? options.c : scale);
      const double decision = PlainSum(options.kernel, data.rows, fit.support_rows,
                                       fit.machine.coefficients, data.rows[row]) -
                              fit.machine.rho[0];
      double sign = 1;
      double violation = -decision;
      if (type == Type::kNuSvc) {
        sign = data.classes[row] == 0 ? 1 : -1;
        violation = 1 - sign * decision;
      } else if (IsRegressor(type)) {
        sign = std::copysign(1, data.targets[row] - decision);
        violation = std::abs(data.targets[row] - decision) - tube;
      }
      const double alpha = sign * coefficients[row];
      const bool at_bound = std::abs(alpha - bound) <= 1e-15 * bound;
      EXPECT_TRUE(alpha >= 0 && (alpha < bound || at_bound)) << row;
      EXPECT_TRUE(at_bound || violation <= slack) << row << ": " << violation;
      EXPECT_TRUE(alpha == 0 || violation >= -slack) << row << ": " << violation;
      bounds += bound;
      sizes += alpha;
      bounded += at_bound && bound > 0;
    }
    const double sum = std::reduce(coefficients.begin(), coefficients.end());
    EXPECT_NEAR(sum, type == Type::kOneClass ? sizes : 0, 1e-12 * bounds);
    EXPECT_NEAR(sizes / bounds, type == Type::kEpsilonSvr ? outcome.equivalent : options.nu, 1e-11);
    EXPECT_EQ(outcome.bounded_vectors, bounded);
    EXPECT_EQ(outcome.support_vectors, fit.support_rows.size());
    EXPECT_TRUE(fit.converged);
  }

  static auto Others() { return std::span(kTypes).subspan(1); }
};

TEST_P(SvmTypesTest, MoreRowsThanAWorkingSet) {
  const Labelled data = RandomExamples(1400, {.columns = 3}, 2, 1);
  for (const Type type : Others()) {
    ExpectOptimal(data, {.type = type, .kernel = {.gamma = 0.4}, .c = 2, .nu = 0.4});
  }
}

TEST_P(SvmTypesTest, RowWeights) {
  Labelled data = RandomExamples(300, {}, 2, 2);
  for (int row = 0; row < data.rows.size(); ++row) data.weights.push_back(row % 4 * 0.7);
  for (const Type type : Others()) ExpectOptimal(data, {.type = type, .kernel = {.gamma = 0.2}});
}

TEST_P(SvmTypesTest, TheLargestNu) {
  Labelled data = RandomExamples(80, {}, 2, 3);
  for (const Type type : {Type::kNuSvc, Type::kOneClass}) {
    ExpectOptimal(data, {.type = type, .kernel = {.gamma = 0.2}, .nu = 1});
  }
  for (int row = 0; row < data.rows.size(); ++row) data.classes[row] = row < 20;
  ExpectOptimal(data, {.type = Type::kNuSvc, .kernel = {.gamma = 0.5}, .nu = 0.5});
  EXPECT_THAT(Train(context(), data.examples(), {.type = Type::kNuSvc, .nu = 0.51}),
              IsError(StatusCode::kInvalidArgument, "20 and 60 rows allow at most 0.5"));
}

TEST_P(SvmTypesTest, NuSvcWithAFaintMarginIsRefusedUnlessKept) {
  const Labelled equal = {.rows = TestRows(1, {1, 1, 1, 1}), .classes = {0, 1, 0, 1}};
  for (const Labelled& data : {equal, RandomExamples(200, {}, 2, 8)}) {
    SolverOptions options = {.type = Type::kNuSvc, .kernel = {KernelKind::kLinear}, .nu = 0.05};
    EXPECT_THAT(Train(context(), data.examples(), options),
                IsError(StatusCode::kFailedPrecondition, "raise nu"));
    options.limits.keep_unconverged = true;
    ASSERT_OK_AND_ASSIGN(const Fit fit, Train(context(), data.examples(), options));
    EXPECT_TRUE(fit.faint_margin);
    EXPECT_OK(Predict(fit, data, data.rows));
  }
}

TEST_P(SvmTypesTest, AFoldWithNoMarginFailsNothing) {
  const Labelled data = {.rows = TestRows(1, {0, 1, 1, 2}), .classes = {0, 0, 1, 1}};
  EXPECT_OK(Train(context(), data.examples(),
                  {.type = Type::kNuSvc,
                   .kernel = {KernelKind::kLinear},
                   .nu = 1,
                   .probability = true,
                   .folds = 4}));
}

TEST_P(SvmTypesTest, TinyWeightsOnlyScaleTheMachine) {
  constexpr double kWeight = 1e-5;
  const Labelled data = RandomExamples(150, {}, 2, 9);
  Labelled light = data;
  light.weights.assign(data.rows.size(), kWeight);
  for (const Type type : {Type::kNuSvc, Type::kOneClass}) {
    const SolverOptions options = {.type = type, .kernel = {.gamma = 0.2}};
    ASSERT_OK_AND_ASSIGN(const Fit plain, Train(context(), data.examples(), options));
    ASSERT_OK_AND_ASSIGN(const Fit fit, Train(context(), light.examples(), options));
    ASSERT_OK_AND_ASSIGN(const auto expected, Decisions(plain, data, data.rows));
    ASSERT_OK_AND_ASSIGN(auto decisions, Decisions(fit, data, data.rows));
    for (double& decision : decisions) decision /= type == Type::kOneClass ? kWeight : 1;
    EXPECT_THAT(decisions, Pointwise(DoubleNear(0.005), expected));
  }
}

TEST_P(SvmTypesTest, ATubeThatHoldsEveryRowNeedsNoVector) {
  const Labelled data = {.rows = TestRows(1, {1, 2, 3}), .classes = {0}, .targets = {5, 6, 9}};
  ASSERT_OK_AND_ASSIGN(
      const Fit fit, Train(context(), data.examples(), {.type = Type::kEpsilonSvr, .epsilon = 3}));
  EXPECT_THAT(fit.support_rows, testing::IsEmpty());
  ASSERT_OK_AND_ASSIGN(const auto estimates, Decisions(fit, data, data.rows));
  EXPECT_THAT(estimates, testing::ElementsAre(7, 7, 7));
}

TEST_P(SvmTypesTest, TargetsFarFromZero) {
  Labelled data = RandomExamples(200, {}, 2, 4);
  for (double& target : data.targets) target += 1.7e9;
  for (const Type type : {Type::kEpsilonSvr, Type::kNuSvr}) {
    ExpectOptimal(data, {.type = type, .kernel = {.gamma = 0.2}});
  }
}

TEST_P(SvmTypesTest, AClassifierOfOneClassPredictsIt) {
  const Labelled data = RandomExamples(6, {}, 1, 5);
  ASSERT_OK_AND_ASSIGN(const Fit fit,
                       Train(context(), data.examples(), {.probability = true, .folds = 2}));
  EXPECT_EQ(fit.validation, std::vector<double>(6, 0));
  ASSERT_OK_AND_ASSIGN(const auto predicted, Predict(fit, data, data.rows));
  EXPECT_EQ(predicted, data.classes);
}

TEST_P(SvmTypesTest, APrecomputedKernelGivesTheSameMachine) {
  const KernelFunction kernel = {.gamma = 0.2};
  const Labelled data = RandomExamples(130, {}, 3, 6);
  const TestRows fresh = RandomRows(20, {}, 7);
  Labelled table = data;
  table.rows = Precomputed(kernel, data.rows, data.rows);
  for (const Type type : kTypes) {
    SCOPED_TRACE(static_cast<int>(type));
    SolverOptions options = {.type = type, .kernel = kernel, .tolerance = 1e-6};
    ASSERT_OK_AND_ASSIGN(const Fit plain, Train(context(), data.examples(), options));
    ASSERT_OK_AND_ASSIGN(const auto expected, Decisions(plain, data, fresh));

    options.kernel = {.kind = KernelKind::kPrecomputed};
    ASSERT_OK_AND_ASSIGN(const Fit fit, Train(context(), table.examples(/*sparse=*/true), options));
    std::vector<double> serials;
    serials.reserve(fit.support_rows.size());
    for (const int64_t row : fit.support_rows) serials.push_back(row + 1);
    const TestRows vectors(1, serials);
    ASSERT_OK_AND_ASSIGN(const auto decisions,
                         Decide(context(), fit.machine, vectors.Dense(),
                                Precomputed(kernel, fresh, data.rows).Dense()));
    EXPECT_THAT(decisions, Pointwise(DoubleNear(1e-4), expected));
    EXPECT_THAT(Decide(context(), fit.machine, vectors.Dense(), fresh.Dense()),
                IsError(StatusCode::kInvalidArgument, "hold 4 kernel values each"));
  }
}

TEST_P(SvmTypesTest, ABadSerialNumberIsRefused) {
  for (const double serial : {0.0, 3.0, 1.5, -1.0}) {
    const Labelled data = {.rows = TestRows(3, {1, 1, 0, serial, 0, 1}), .classes = {0, 1}};
    EXPECT_THAT(Train(context(), data.examples(true), {.kernel = {KernelKind::kPrecomputed}}),
                IsError(StatusCode::kInvalidArgument, "from 1 to its 2 kernel values, but row 2"));
  }
}

INSTANTIATE_FOR_EACH_ARITHMETIC(SvmTypesTest);

}  // namespace
}  // namespace ballast::svm
