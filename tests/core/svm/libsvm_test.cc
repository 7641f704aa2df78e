// Runs LIBSVM beside Ballast on seeded random problems.

#include "tests/core/svm/libsvm.h"

#include <cmath>
#include <vector>

#include "tests/core/svm/svm_test.h"
#include "tests/support/agreement.h"

namespace ballast::svm {
namespace {

// Both solve so far that their decision values, unlike their coefficients, must agree.
constexpr double kTolerance = 1e-5;
constexpr double kDecisionError = 1e-3;

class SvmLibsvmTest : public SvmTest {
 protected:
  void ExpectAgreement(int64_t count, const RowRecipe& recipe, int classes, SolverOptions options,
                       uint64_t seed) {
    SCOPED_TRACE(seed);
    options.tolerance = kTolerance;
    const Labelled data = RandomExamples(count, recipe, classes, seed);
    const TestRows fresh = RandomRows(200, recipe, seed + 1000);
    const Libsvm libsvm(data, options);
    std::vector<double> expected;
    std::vector<int32_t> expected_classes(fresh.size());
    for (int64_t row = 0; row < fresh.size(); ++row) {
      expected_classes[row] = libsvm.Predict(fresh[row], expected);
    }

    ASSERT_OK_AND_ASSIGN(const Fit fit,
                         Train(context(), data.examples(recipe.density < 1), options));
    const auto near = testing::DoubleNear(kDecisionError);
    EXPECT_THAT(fit.machine.rho, testing::Pointwise(near, libsvm.Offsets().rho));
    ASSERT_OK_AND_ASSIGN(const std::vector<double> decisions, Decisions(fit, data, fresh));
    EXPECT_THAT(decisions, testing::Pointwise(near, expected));
    if (!IsClassifier(options.type)) return;

    ASSERT_OK_AND_ASSIGN(const std::vector<int32_t> predicted, Predict(fit, data, fresh));
    const int64_t pairs = PairCount(classes);
    for (int64_t row = 0; row < fresh.size(); ++row) {
      const bool close_call =
          IsCloseCall(std::span(expected).subspan(row * pairs, pairs), kDecisionError);
      EXPECT_TRUE(close_call || predicted[row] == expected_classes[row]) << row;
    }
  }
};

TEST_P(SvmLibsvmTest, Rbf) {
  for (int seed = 0; seed < 6; ++seed) {
    ExpectAgreement(100 + 300 * seed, {.columns = 2 + 7 * seed}, 2 + seed % 3,
                    {.kernel = {.gamma = 1.0 / (2 + 7 * seed)}, .c = std::pow(2, seed - 2)}, seed);
  }
}

TEST_P(SvmLibsvmTest, Linear) {
  ExpectAgreement(1200, {}, 2, {.kernel = {.kind = KernelKind::kLinear}, .c = 0.1}, 10);
  ExpectAgreement(200, {.columns = 30}, 4, {.kernel = {.kind = KernelKind::kLinear}}, 11);
}

TEST_P(SvmLibsvmTest, Polynomial) {
  for (int degree = 1; degree <= 4; ++degree) {
    ExpectAgreement(200, {}, 3, {.kernel = {KernelKind::kPolynomial, 0.2, 1, degree}}, 20 + degree);
  }
}

TEST_P(SvmLibsvmTest, Sigmoid) {
  ExpectAgreement(300, {.columns = 10}, 3, {.kernel = {KernelKind::kSigmoid, 0.01, -0.1}}, 30);
}

TEST_P(SvmLibsvmTest, ClassWeights) {
  ExpectAgreement(400, {}, 3, {.kernel = {.gamma = 0.2}, .class_weights = {5, 1, 0.3}}, 40);
}

TEST_P(SvmLibsvmTest, SparseRows) {
  const SolverOptions options = {.kernel = {.gamma = 0.05}, .c = 2};
  ExpectAgreement(1200, {.columns = 100, .density = 0.15, .whole = true}, 2, options, 50);
  ExpectAgreement(300, {.columns = 1000, .density = 0.01}, 3, options, 51);
}

TEST_P(SvmLibsvmTest, NuSvc) {
  SolverOptions options = {.type = Type::kNuSvc, .kernel = {.gamma = 0.2}, .nu = 0.45};
  ExpectAgreement(1300, {}, 2, options, 60);
  ExpectAgreement(200, {}, 4, options, 61);
  options.kernel.kind = KernelKind::kLinear;
  ExpectAgreement(150, {.columns = 1000, .density = 0.01}, 2, options, 62);
}

TEST_P(SvmLibsvmTest, OneClass) {
  ExpectAgreement(1300, {}, 1, {.type = Type::kOneClass, .kernel = {.gamma = 0.2}, .nu = 0.1}, 70);
  ExpectAgreement(101, {}, 1, {.type = Type::kOneClass, .kernel = {.gamma = 0.5}, .nu = 0.7}, 71);
}

TEST_P(SvmLibsvmTest, Regression) {
  for (const Type type : {Type::kEpsilonSvr, Type::kNuSvr}) {
    ExpectAgreement(700, {}, 3, {.type = type, .kernel = {.gamma = 0.2}, .nu = 0.3}, 80);
    ExpectAgreement(150, {}, 3, {.type = type, .kernel = {KernelKind::kPolynomial, 0.2, 1, 2}}, 81);
    ExpectAgreement(120, {.columns = 1000, .density = 0.01}, 3,
                    {.type = type, .kernel = {.gamma = 0.05}, .c = 3, .epsilon = 0.3}, 82);
  }
}

INSTANTIATE_FOR_EACH_ARITHMETIC(SvmLibsvmTest);

}  // namespace
}  // namespace ballast::svm
