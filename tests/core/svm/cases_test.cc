// Small inputs that solvers get wrong, and public data with LIBSVM 3.37's results.

#include <algorithm>
#include <sstream>
#include <string>
#include <vector>

#include "tests/core/svm/svm_test.h"
#include "tests/support/files.h"

namespace ballast::svm {
namespace {

using absl::StatusCode;
using kernels::MatrixView;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::Pointwise;

Labelled TwoRows(const std::vector<double>& values) {
  return {.rows = TestRows(values.size() / 2, values), .classes = {0, 1}};
}

// A file of LIBSVM's format. `labels` lists its classes in order.
Labelled ReadPublic(const std::string& name, int columns, const std::vector<double>& labels) {
  std::vector<double> values;
  std::vector<int32_t> classes;
  std::istringstream file(ReadFile(PublicData(name)));
  for (std::string text; std::getline(file, text);) {
    std::istringstream line(text);
    double number = 0;
    line >> number;
    classes.push_back(std::ranges::find(labels, number) - labels.begin());
    values.resize(values.size() + columns);
    char colon = 0;
    for (int index = 0; line >> index >> colon >> number;)
      values.end()[index - 1 - columns] = number;
  }
  return {.rows = TestRows(columns, values), .classes = classes};
}

// Maps each column's range in `basis` to [-1, 1].
Labelled Scaled(const Labelled& data, const TestRows& basis) {
  std::vector<double> values(data.rows.size() * basis.columns());
  for (int64_t c = 0; c < basis.columns(); ++c) {
    std::vector<double> column(basis.size());
    for (int64_t row = 0; row < basis.size(); ++row) column[row] = basis[row][c];
    const auto [low, high] = std::ranges::minmax(column);
    for (int64_t row = 0; row < data.rows.size(); ++row) {
      values[row * basis.columns() + c] = 2 * (data.rows[row][c] - low) / (high - low) - 1;
    }
  }
  return {.rows = TestRows(basis.columns(), values), .classes = data.classes};
}

class SvmCasesTest : public SvmTest {
 protected:
  struct Expected {
    double objective;
    double first_rho;
    int right;
    int close_calls = 0;  // Rows whose decision value is within the tolerance of 0.
  };

  int CountRight(const Fit& fit, const Labelled& train, const Labelled& test) {
    const auto predicted = Predict(fit, train, test.rows);
    EXPECT_OK(predicted);
    int right = 0;
    for (size_t row = 0; predicted.ok() && row < predicted->size(); ++row) {
      right += (*predicted)[row] == test.classes[row];
    }
    return right;
  }

  // LIBSVM's own objective and rho move by this much between tolerances of 1e-3 and 1e-6.
  void Expect(const Labelled& train, const Labelled& test, const SolverOptions& options,
              const Expected& expected) {
    ASSERT_OK_AND_ASSIGN(const Fit fit, Train(context(), train.examples(/*sparse=*/true), options));
    EXPECT_NEAR(fit.objective, expected.objective, -1e-5 * expected.objective);
    EXPECT_NEAR(fit.machine.rho[0], expected.first_rho, 0.002);
    EXPECT_NEAR(CountRight(fit, train, test), expected.right, expected.close_calls);
  }
};

TEST_P(SvmCasesTest, LargeValuesThatDifferByOne) {
  const Labelled data = TwoRows({100000, 100001});
  ASSERT_OK_AND_ASSIGN(const Fit fit, Train(context(), data.examples(), {.kernel = {.gamma = 1}}));
  EXPECT_NEAR(fit.objective, -1.367879, 1e-6);
  EXPECT_NEAR(fit.machine.rho[0], 0, 1e-6);
  EXPECT_EQ(CountRight(fit, data, data), 2);
}

TEST_P(SvmCasesTest, EqualRowsOfBothClasses) {
  ASSERT_OK_AND_ASSIGN(const Fit fit, Train(context(), TwoRows({1, 1}).examples(), {}));
  EXPECT_THAT(fit.machine.coefficients, ElementsAre(1, -1));
  EXPECT_EQ(fit.objective, -2);
  EXPECT_EQ(fit.machine.rho[0], 0);
}

TEST_P(SvmCasesTest, NoFreeVector) {
  ASSERT_OK_AND_ASSIGN(const Fit fit, Train(context(), TwoRows({1, 3}).examples(),
                                            {.kernel = {.kind = KernelKind::kLinear}, .c = 0.1}));
  EXPECT_NEAR(fit.objective, -0.18, 1e-6);
  EXPECT_NEAR(fit.machine.rho[0], -0.4, 1e-6);
}

TEST_P(SvmCasesTest, ATinyCurvatureIsStillUsed) {
  if (!context().device().has_float64) GTEST_SKIP() << "beyond the range of a pair of floats";
  // One step of the general solver is exact here. The linear solver is as exact as it is asked.
  for (const SolverOptions& options :
       {SolverOptions{.kernel = {KernelKind::kPolynomial, 1, 0, 1}, .c = 1e25},
        SolverOptions{.kernel = {KernelKind::kLinear}, .c = 1e25, .tolerance = 1e-10}}) {
    ASSERT_OK_AND_ASSIGN(const Fit fit,
                         Train(context(), TwoRows({1e-10, -1e-10}).examples(), options));
    EXPECT_NEAR(fit.machine.coefficients[0], 5e19, 1e10);
  }
}

TEST_P(SvmCasesTest, ATinyGammaStillTellsRowsApart) {
  const Labelled data = TwoRows({1, 0, 0, 1});
  ASSERT_OK_AND_ASSIGN(const Fit fit,
                       Train(context(), data.examples(), {.kernel = {.gamma = 5e-10}}));
  EXPECT_EQ(CountRight(fit, data, data), 2);
}

TEST_P(SvmCasesTest, ClassWeightsOnALine) {
  const Labelled data = {.rows = TestRows(2, {0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5}),
                         .classes = {0, 0, 1, 1, 2, 2}};
  ASSERT_OK_AND_ASSIGN(const Fit fit,
                       Train(context(), data.examples(),
                             {.kernel = {.gamma = 0.171428571}, .class_weights = {0.1, 10, 0.5}}));
  EXPECT_THAT(fit.machine.rho, Pointwise(DoubleNear(1e-3), {0.896348, 0.831735, -0.481742}));
  ASSERT_OK_AND_ASSIGN(const auto predicted, Predict(fit, data, data.rows));
  EXPECT_THAT(predicted, ElementsAre(1, 1, 1, 1, 1, 2));
}

TEST_P(SvmCasesTest, APolynomialOfUnscaledRows) {
  const Labelled data = TwoRows({1, 99999, 2, 99999});
  const auto fit =
      Train(context(), data.examples(), {.kernel = {KernelKind::kPolynomial, 0.5, 0, 2}});
  if (!context().device().has_float64 && !fit.ok()) {
    EXPECT_THAT(fit.status().message(), testing::HasSubstr("scale the features"));
    return;
  }
  ASSERT_OK(fit);
  EXPECT_EQ(CountRight(*fit, data, data), 2);
}

TEST_P(SvmCasesTest, APolynomialThatOverflows) {
  for (const int degree : {30, 3000}) {
    EXPECT_THAT(Train(context(), TwoRows({100, -100}).examples(),
                      {.kernel = {KernelKind::kPolynomial, 1, 0, degree}}),
                IsError(StatusCode::kOutOfRange, "overflow"));
  }
}

TEST_P(SvmCasesTest, AHugeColumnNumberTakesNoMemory) {
  const std::vector<float> values = {1, 1};
  const std::vector<int32_t> columns = {1'999'999'999, 0};
  const std::vector<int64_t> starts = {0, 1, 2};
  const MatrixView rows = MatrixView::Sparse(values.data(), columns.data(), starts, 2'000'000'000);
  const std::vector<int32_t> classes = {0, 1};
  Reopen(kMiB);
  ASSERT_OK_AND_ASSIGN(const Fit fit, Train(context(), {.rows = rows, .classes = classes}, {}));
  ASSERT_OK_AND_ASSIGN(const auto predicted, Classify(context(), fit.machine, rows, rows));
  EXPECT_EQ(predicted, classes);
}

TEST_P(SvmCasesTest, NoColumns) {
  const std::vector<int32_t> classes = {0, 1, 1};
  const MatrixView rows = MatrixView::Dense<float>(nullptr, 3, 0);
  ASSERT_OK_AND_ASSIGN(const Fit fit, Train(context(), {.rows = rows, .classes = classes}, {}));
  ASSERT_OK_AND_ASSIGN(
      const auto predicted,
      Classify(context(), fit.machine, rows.Slice(0, fit.support_rows.size()), rows));
  EXPECT_THAT(predicted, testing::Each(1));
}

TEST_P(SvmCasesTest, Heart) {
  SKIP_WITHOUT_DATA("libsvm/heart_scale");
  const Labelled data = ReadPublic("libsvm/heart_scale", 13, {1, -1});
  const double gamma = 1.0 / 13;
  Expect(data, data, {.kernel = {.gamma = gamma}}, {-100.877292, 0.424508, 234});
  Expect(data, data, {.kernel = {KernelKind::kLinear}}, {-92.473359, -1.049100, 229});
  Expect(data, data, {.kernel = {KernelKind::kPolynomial, gamma, 1}}, {-82.394998, -0.843704, 243});
  Expect(data, data, {.kernel = {KernelKind::kSigmoid, gamma}}, {-110.099366, -0.334334, 230});
  Expect(data, data, {.kernel = {.gamma = gamma}, .class_weights = {5, 1}},
         {-186.671545, -0.352622, 215});
}

TEST_P(SvmCasesTest, Dna) {
  SKIP_WITHOUT_DATA("libsvm/dna.scale");
  const Labelled train = ReadPublic("libsvm/dna.scale", 180, {3, 1, 2});
  const Labelled test = ReadPublic("libsvm/dna.scale.t", 180, {3, 1, 2});
  Expect(train, test, {.kernel = {.gamma = 0.015625}, .c = 8}, {-810.571379, -1.351166, 1132});
  Expect(train, test, {.kernel = {.gamma = 1.0 / 180}, .class_weights = {0.5, 2, 3}},
         {-938.107797, -0.894482, 1100});
}

TEST_P(SvmCasesTest, TheGuideToScaling) {
  SKIP_WITHOUT_DATA("libsvm/svmguide1");
  const Labelled raw = ReadPublic("libsvm/svmguide1", 4, {1, 0});
  const Labelled raw_test = ReadPublic("libsvm/svmguide1.t", 4, {1, 0});
  ASSERT_OK_AND_ASSIGN(const Fit fit,
                       Train(context(), raw.examples(), {.kernel = {.gamma = 0.25}}));
  EXPECT_EQ(CountRight(fit, raw, raw_test), 2677);

  const Labelled train = Scaled(raw, raw.rows);
  const Labelled test = Scaled(raw_test, raw.rows);
  // LIBSVM gets 3846 right at a tolerance of 1e-3, and 3845 at 1e-6.
  Expect(train, test, {.kernel = {.gamma = 0.25}}, {-507.307079, 2.627697, 3846, 1});
  Expect(train, test, {.kernel = {.gamma = 2}, .c = 2}, {-595.595784, 0.055844, 3875});
}

INSTANTIATE_FOR_EACH_ARITHMETIC(SvmCasesTest);

}  // namespace
}  // namespace ballast::svm
