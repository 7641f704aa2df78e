// Several contexts of one device stand for several devices, and must give the bits of one.

#include "core/svm/spreading.h"

#include <numeric>
#include <vector>

#include "core/svm/one_vs_one.h"
#include "tests/core/runtime/test_lender.h"
#include "tests/core/svm/svm_test.h"

namespace ballast::svm {
namespace {

using kernels::Precision;

void ExpectSameBits(const Fit& found, const Fit& expected) {
  EXPECT_EQ(found.support_rows, expected.support_rows);
  EXPECT_EQ(found.machine.coefficients, expected.machine.coefficients);
  EXPECT_EQ(found.machine.rho, expected.machine.rho);
  EXPECT_EQ(found.machine.prob_a, expected.machine.prob_a);
  EXPECT_EQ(found.validation, expected.validation);
  EXPECT_EQ(found.objective, expected.objective);
  EXPECT_EQ(found.iterations, expected.iterations);
}

class SvmSpreadingTest : public SvmTest {
 protected:
  // Returns a new context that may borrow two more.
  kernels::Context& Spreading() {
    spreading_.reset();
    lender_ = std::make_unique<TestLender>(*FindTestDevice(GetParam().backend), 2);
    spreading_ = lender_->Open(context());
    return *spreading_;
  }

  void ExpectSameFit(const TrainingRows& examples, const SolverOptions& options) {
    ASSERT_OK_AND_ASSIGN(const Fit expected, Train(context(), examples, options));
    ASSERT_OK_AND_ASSIGN(const Fit found, Train(Spreading(), examples, options));
    ExpectSameBits(found, expected);
    EXPECT_GT(lender_->pieces, 0);
    EXPECT_EQ(lender_->faults, 0);
  }

  // Fits a chain of machines for each list of C, each from the one before it. Returns how many of
  // them took float64.
  int ExpectSameChains(const std::vector<std::vector<double>>& chains) {
    const Labelled data = RandomExamples(80, {}, 2, 9);
    const TrainingRows examples = data.examples();
    std::vector<int32_t> rows(data.rows.size());
    std::iota(rows.begin(), rows.end(), 0);
    std::vector<SolverOptions> options(chains.size() * chains.front().size());
    std::vector<MachineSpec> specs;
    for (size_t i = 0; i < options.size(); ++i) {
      const size_t chain = i % chains.size();
      options[i] = {.kernel = {.gamma = 1}, .c = chains[chain][i / chains.size()]};
      specs.push_back({&options[i], std::span(rows).subspan(chain)});
      if (i >= chains.size()) specs.back().warm_from = i - chains.size();
    }
    const auto fit_on = [&](kernels::Context& device) {
      const auto solver = MakeSolver(device, {{{&examples.rows, 1}, 80}, 2, options.front()});
      return FitMachines(*solver, examples, specs, false, {}).value();
    };
    const std::vector<Fit> expected = fit_on(context());
    const std::vector<Fit> found = fit_on(Spreading());
    for (size_t i = 0; i < specs.size(); ++i) ExpectSameBits(found[i], expected[i]);
    EXPECT_GT(lender_->pieces, 0);
    return std::ranges::count(found, Precision::kFloat64, &Fit::precision);
  }

  std::unique_ptr<TestLender> lender_;
  std::unique_ptr<kernels::Context> spreading_;
};

TEST_P(SvmSpreadingTest, FoldsOfEveryTypeKeepTheirBits) {
  const Labelled data = RandomExamples(90, {}, 3, 1);
  for (const Type type : kTypes) {
    SCOPED_TRACE(static_cast<int>(type));
    ExpectSameFit(data.examples(), {.type = type, .kernel = {.gamma = 0.2}, .nu = 0.2, .folds = 3});
  }
}

// Only the pairs of the first class are larger than a working set.
TEST_P(SvmSpreadingTest, PairsOfUnequalSizesKeepTheirBits) {
  Labelled data = RandomExamples(1300, {}, 4, 2);
  std::fill(data.classes.begin() + 200, data.classes.end(), 0);
  ExpectSameFit(data.examples(), {.kernel = {.gamma = 0.2}});
}

TEST_P(SvmSpreadingTest, TheOtherSolversKeepTheirBits) {
  const Labelled data = RandomExamples(150, {}, 3, 3);
  ExpectSameFit(data.examples(), {.kernel = {.kind = KernelKind::kLinear}, .probability = true});
  ExpectSameFit(data.examples(), {.kernel = {.gamma = 0.2}, .max_vectors = 30});
}

TEST_P(SvmSpreadingTest, WarmStartsKeepTheirBits) {
  EXPECT_EQ(ExpectSameChains({{0.1, 1, 10}, {0.2, 2, 20}, {0.3, 3, 1e6}, {0.4, 4, 2e6}}), 2);
}

// In one batch, the first chain goes on in float64 while the second changes to it.
TEST_P(SvmSpreadingTest, WarmStartsThatChangePrecisionAtDifferentStepsKeepTheirBits) {
  EXPECT_EQ(ExpectSameChains({{1e6, 2e6}, {1, 1e6}, {1, 2}, {2, 3}}), 3);
}

TEST_P(SvmSpreadingTest, ATimeLimitKeepsTheProblemsInOneBatch) {
  const Labelled data = RandomExamples(60, {}, 3, 4);
  ASSERT_OK(Train(Spreading(), data.examples(), {.limits = {.seconds = 1e6}}));
  EXPECT_EQ(lender_->pieces, 0);
}

TEST_P(SvmSpreadingTest, ProblemsThatFindNoMemoryOnAnExtraDeviceAreSolvedOnTheOwn) {
  const Labelled data = RandomExamples(90, {}, 3, 5);
  const SolverOptions options = {.kernel = {.gamma = 0.2}};
  ASSERT_OK_AND_ASSIGN(const Fit expected, Train(context(), data.examples(), options));
  kernels::Context& own = Spreading();
  lender_->starves = true;
  ASSERT_OK_AND_ASSIGN(const Fit found, Train(own, data.examples(), options));
  ExpectSameBits(found, expected);
  EXPECT_EQ(lender_->faults, 2);
}

TEST_P(SvmSpreadingTest, AProblemThatCannotBeSolvedFailsTheTraining) {
  const Labelled data = RandomExamples(90, {}, 3, 5);
  EXPECT_THAT(Train(Spreading(), data.examples(), {.tolerance = 1e-9, .limits = {.iterations = 1}}),
              IsError(absl::StatusCode::kFailedPrecondition, "limit of 1 step"));
  EXPECT_EQ(lender_->faults, 0);
}

// The rows that lie far from the support vectors are taken in float64.
TEST_P(SvmSpreadingTest, DecisionValuesKeepTheirBits) {
  const Labelled data = RandomExamples(120, {}, 3, 6);
  ASSERT_OK_AND_ASSIGN(const Fit fit,
                       Train(context(), data.examples(), {.kernel = {.gamma = 0.1}}));
  const TestRows vectors = data.rows.Select(fit.support_rows);
  const TestRows rows = RandomRows(501, {.density = 0.7, .scale = 3}, 7);
  for (const kernels::MatrixView& view : {rows.Dense(), rows.Sparse()}) {
    ASSERT_OK_AND_ASSIGN(const auto expected,
                         Decide(context(), fit.machine, vectors.Dense(), view));
    ASSERT_OK_AND_ASSIGN(const auto predictor,
                         MakePredictor(fit.machine, vectors.Dense(), context().pool()));
    std::vector<double> found(expected.size());
    const auto keep = [&](int64_t row, std::span<const double> decisions) {
      std::ranges::copy(decisions, found.begin() + row * std::ssize(decisions));
    };
    ASSERT_OK(
        SpreadDecisions(Spreading(), *predictor, fit.machine, vectors.Dense(), view, {}, keep));
    EXPECT_EQ(found, expected);
    EXPECT_GT(lender_->pieces, 0);
  }
}

INSTANTIATE_FOR_EACH_BACKEND(SvmSpreadingTest);

}  // namespace
}  // namespace ballast::svm
