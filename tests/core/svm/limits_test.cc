// Bad input, budgets, limits, progress and cancellation.

#include <cmath>
#include <numeric>
#include <string>
#include <vector>

#include "base/status_macros.h"
#include "core/svm/one_vs_one.h"
#include "core/svm/smo/convergence.h"
#include "tests/core/svm/svm_test.h"

namespace ballast::svm {
namespace {

using absl::StatusCode;

auto IsInvalid(const char* text) { return IsError(StatusCode::kInvalidArgument, text); }

// The size that an error says is needed.
int64_t NeededBytes(const absl::Status& status) {
  const std::string message(status.message());
  return std::stoll(message.substr(message.find_first_of("123456789")));
}

class SvmLimitsTest : public SvmTest {
 protected:
  Labelled data_ = RandomExamples(300, {}, 4, 1);
  SolverOptions options_ = {.kernel = {.gamma = 0.2}};
};

TEST_P(SvmLimitsTest, RefusesBadOptions) {
  const auto train = [&](const SolverOptions& options) {
    return Train(context(), data_.examples(), options);
  };
  EXPECT_THAT(train({.c = 0}), IsInvalid("C must"));
  EXPECT_THAT(train({.c = NAN}), IsInvalid("C must"));
  EXPECT_THAT(train({.tolerance = 0}), IsInvalid("tolerance"));
  EXPECT_THAT(train({.kernel = {.gamma = -1}}), IsInvalid("gamma"));
  EXPECT_THAT(train({.kernel = {KernelKind::kSigmoid, 1, INFINITY}}), IsInvalid("coef0"));
  EXPECT_THAT(train({.kernel = {KernelKind::kPolynomial, 1, 0, -1}}), IsInvalid("degree"));
  EXPECT_THAT(train({.class_weights = {1, 1}}), IsInvalid("2 class weights for 4 classes"));
  EXPECT_THAT(train({.class_weights = {1, 1, 0, 1}}), IsInvalid("class weight must"));
  EXPECT_THAT(train({.type = Type::kOneClass, .nu = 0}), IsInvalid("nu must"));
  EXPECT_THAT(train({.type = Type::kNuSvr, .nu = 1.1}), IsInvalid("nu must"));
  EXPECT_THAT(train({.type = Type::kEpsilonSvr, .epsilon = -1}), IsInvalid("epsilon must"));
  EXPECT_THAT(train({.folds = 1}), IsInvalid("at least 2 folds"));
  EXPECT_THAT(train({.limits = {.iterations = 0}}), IsInvalid("iterations must"));
  EXPECT_THAT(train({.limits = {.seconds = NAN}}), IsInvalid("seconds must"));
  EXPECT_THAT(train({.c = 1e300}), IsError(StatusCode::kOutOfRange, "overflow"));
}

TEST_P(SvmLimitsTest, RefusesBadExamples) {
  const auto train = [&](int class_count, const std::vector<int32_t>& classes,
                         const std::vector<double>& weights) {
    return Train(context(), {data_.rows.Dense().Slice(0, 3), classes, class_count, weights}, {});
  };
  EXPECT_THAT(train(1001, {0, 0, 0}, {}), IsInvalid("from 1 to 1000 classes"));
  EXPECT_THAT(train(2, {0, 1}, {}), IsInvalid("2 labels for 3 rows"));
  EXPECT_THAT(train(2, {0, 1, 2}, {}), IsInvalid("row 3 has class 2"));
  EXPECT_THAT(train(3, {0, 1, 1}, {}), IsInvalid("class 3 of 3 has no row"));
  EXPECT_THAT(train(2, {0, 1, 1}, {1}), IsInvalid("1 weights for 3 rows"));
  EXPECT_THAT(train(2, {0, 1, 1}, {1, -1, 1}), IsInvalid("row 2 has -1"));
  EXPECT_THAT(train(2, {0, 1, 1}, {0, 1, 1}), IsInvalid("class 1 of 2 has no row"));

  data_.targets[4] = NAN;
  EXPECT_THAT(Train(context(), data_.examples(), {.type = Type::kNuSvr}),
              IsInvalid("row 5 has nan"));
  data_.weights.assign(data_.rows.size(), 0);
  EXPECT_THAT(Train(context(), data_.examples(), {.type = Type::kOneClass}),
              IsInvalid("needs a row of positive weight"));
}

TEST_P(SvmLimitsTest, RefusesFeaturesThatOverflow) {
  const Labelled huge = {.rows = TestRows(1, {1e200, -1e200}), .classes = {0, 1}};
  EXPECT_THAT(Train(context(), huge.examples(), {}), IsError(StatusCode::kOutOfRange, "scale"));
  ASSERT_OK_AND_ASSIGN(const Fit fit, Train(context(), data_.examples(), options_));
  EXPECT_THAT(Predict(fit, data_, huge.rows), IsError(StatusCode::kOutOfRange, "scale"));
}

TEST_P(SvmLimitsTest, RefusesADamagedMachine) {
  ASSERT_OK_AND_ASSIGN(const Fit fit, Train(context(), data_.examples(), options_));
  const std::vector<void (*)(Machine&)> damages = {
      [](Machine& m) { m.rho.pop_back(); },        [](Machine& m) { m.coefficients.pop_back(); },
      [](Machine& m) { ++m.support_counts[0]; },   [](Machine& m) { m.support_counts.clear(); },
      [](Machine& m) { m.coefficients[0] = NAN; }, [](Machine& m) { m.rho[0] = INFINITY; },
      [](Machine& m) { m.prob_a = m.rho; },        [](Machine& m) { m.type = Type::kOneClass; }};
  for (const auto damage : damages) {
    Fit damaged = fit;
    damage(damaged.machine);
    EXPECT_THAT(Predict(damaged, data_, data_.rows), IsInvalid("damaged"));
  }
}

TEST_P(SvmLimitsTest, TrainsToTheSameBitsInTheMemoryThatItAsksFor) {
  ASSERT_OK_AND_ASSIGN(const Fit roomy, Train(context(), data_.examples(), options_));
  Reopen(1000, /*threads=*/3);
  const absl::Status refusal = Train(context(), data_.examples(), options_).status();
  ASSERT_THAT(refusal, IsError(StatusCode::kResourceExhausted, "training needs"));

  Reopen(NeededBytes(refusal), /*threads=*/3);
  ASSERT_OK_AND_ASSIGN(const Fit tight, Train(context(), data_.examples(), options_));
  EXPECT_EQ(tight.machine.coefficients, roomy.machine.coefficients);
  EXPECT_EQ(tight.machine.rho, roomy.machine.rho);
}

TEST_P(SvmLimitsTest, PredictsInTheMemoryThatItAsksFor) {
  ASSERT_OK_AND_ASSIGN(const Fit fit, Train(context(), data_.examples(), options_));
  ASSERT_OK_AND_ASSIGN(const auto roomy, Predict(fit, data_, data_.rows));
  Reopen(1000);
  const absl::Status refusal = Predict(fit, data_, data_.rows).status();
  ASSERT_THAT(refusal, IsError(StatusCode::kResourceExhausted, "prediction needs"));

  Reopen(NeededBytes(refusal));
  ASSERT_OK_AND_ASSIGN(const auto tight, Predict(fit, data_, data_.rows));
  EXPECT_EQ(tight, roomy);
}

// Each row holds only its serial number, so this is large on a device and nowhere else.
TEST_P(SvmLimitsTest, TheDemandCoversWhatAPrecomputedKernelNeeds) {
  constexpr int kRows = 30'000;
  std::vector<double> serials(kRows);
  std::iota(serials.begin(), serials.end(), 1);
  std::vector<int64_t> starts(kRows + 1);
  std::iota(starts.begin(), starts.end(), 0);
  const std::vector<int32_t> zeros(kRows);
  const auto rows = kernels::MatrixView::Sparse(serials.data(), zeros.data(), starts, kRows + 1);
  const SolverOptions options = {.type = Type::kOneClass, .kernel = {KernelKind::kPrecomputed}};
  const absl::Status training = Train(context(), {rows}, options).status();
  ASSERT_THAT(training, IsError(StatusCode::kResourceExhausted, "training needs"));
  EXPECT_LE(NeededBytes(training), TrainingDemand(rows, 1, options).memory_bytes);

  const Machine machine = {.type = options.type,
                           .kernel = options.kernel,
                           .support_counts = {kRows},
                           .coefficients = {serials.begin(), serials.end()},
                           .rho = {0}};
  const absl::Status prediction = Decide(context(), machine, rows, rows.Slice(0, 1)).status();
  ASSERT_THAT(prediction, IsError(StatusCode::kResourceExhausted, "prediction needs"));
  EXPECT_LE(NeededBytes(prediction), MakePredictor(machine, rows, context().pool())
                                         .value()
                                         ->Demand(rows.Slice(0, 1))
                                         .memory_bytes);
}

TEST_P(SvmLimitsTest, TheDemandOfWideSparseRowsIsEnoughAndNearWhatTheCpuNeeds) {
  constexpr int kRows = 20'000;
  constexpr int kLength = 80;
  constexpr int kColumns = 60'000;
  constexpr int kClasses = 20;
  std::vector<int64_t> starts = {0};
  std::vector<int32_t> columns;
  std::vector<int32_t> classes;
  for (int row = 0; row < kRows; ++row) {
    for (int i = 0; i < kLength; ++i) columns.push_back((i * 750) + (row + i) % 750);
    starts.push_back(columns.size());
    classes.push_back(row % kClasses);
  }
  const std::vector<double> values(columns.size(), 0.1);
  const auto rows = kernels::MatrixView::Sparse(values.data(), columns.data(), starts, kColumns);
  Reopen(1000);
  const absl::Status refusal =
      Train(context(), {.rows = rows, .classes = classes, .class_count = kClasses}, options_)
          .status();
  ASSERT_THAT(refusal, IsError(StatusCode::kResourceExhausted, "training needs"));

  const DeviceDemand demand = TrainingDemand(rows, kClasses, options_);
  EXPECT_LE(NeededBytes(refusal),
            demand.BytesOn(context().device().backend, context().pool().threads()));
  EXPECT_LT(demand.BytesOn(kernels::Backend::kCpu, 16), 512 * kMiB);
}

TEST_P(SvmLimitsTest, TheTimeLimitCoversTheStartingGradients) {
  EXPECT_THAT(
      Train(context(), data_.examples(), {.type = Type::kOneClass, .limits = {.seconds = 1e-9}}),
      IsError(StatusCode::kFailedPrecondition, "while computing gradients"));
}

TEST(SvmConvergenceTest, ARoundThatMovesNothingIsAStall) {
  const SolverOptions options;
  Convergence convergence(10, options, SolverClock::now());
  EXPECT_OK(convergence.Observe({.gap = 2, .steps = 0}));
  EXPECT_OK(convergence.Observe({.gap = 0.5, .steps = 7}));
  EXPECT_THAT(convergence.Observe({.gap = 0.5, .steps = 7}),
              IsError(StatusCode::kFailedPrecondition, "stalled at a gap of 0.5"));
}

// Takes a problem through checks a million steps apart, with no limit of steps. Each lowers the
// objective by `pace`, with 1 still to go, and multiplies the gap by `factor`.
absl::Status Crawl(double pace, double factor) {
  const SolverOptions options = {.tolerance = 1e-9, .limits = {.iterations = INT64_MAX}};
  Convergence convergence(10, options, SolverClock::now());
  for (int64_t check = 1; check <= 10; ++check) {
    RETURN_IF_ERROR(
        convergence.Observe({.gap = std::pow(factor, check), .steps = check * 1'000'000}));
    EXPECT_TRUE(convergence.needs_check());
    RETURN_IF_ERROR(convergence.CheckForStall(-pace * check, 1));
  }
  return absl::OkStatus();
}

TEST(SvmConvergenceTest, ACrawlIsAStallUnlessTheGapOrTheObjectiveGetsOn) {
  EXPECT_THAT(Crawl(1e-3, 0.99), IsError(StatusCode::kFailedPrecondition, "stalled"));
  EXPECT_THAT(Crawl(0, 1), IsError(StatusCode::kFailedPrecondition, "stalled"));
  EXPECT_OK(Crawl(0.05, 0.99));
  EXPECT_OK(Crawl(1e-3, 0.7));
}

// Solving these would take over a billion steps.
TEST_P(SvmLimitsTest, GivesUpOnAnIllConditionedProblemWithoutALimit) {
  if (!context().device().is_gpu && GetParam().backend != kernels::Backend::kCpu) {
    GTEST_SKIP() << "millions of steps take minutes on an emulated GPU";
  }
  const Labelled line = {
      .rows = TestRows(1, {0, 1, 2, 3, 4, 5}), .classes = {0}, .targets = {0, 1.5, 3, 4.5, 6, 7.5}};
  ASSERT_OK_AND_ASSIGN(const Fit fit,
                       Train(context(), line.examples(),
                             {.type = Type::kEpsilonSvr,
                              .kernel = {KernelKind::kPolynomial, 0.343, 0, 12},
                              .limits = {.iterations = INT64_MAX, .keep_unconverged = true}}));
  EXPECT_FALSE(fit.converged);
  EXPECT_LT(fit.iterations, 30'000'000);
}

TEST_P(SvmLimitsTest, ReportsProgressEachRound) {
  std::vector<double> fractions;
  options_.progress = Progress([&](double fraction) {
    fractions.push_back(fraction);
    return absl::OkStatus();
  });
  ASSERT_OK_AND_ASSIGN(const Fit fit, Train(context(), data_.examples(), options_));
  EXPECT_GT(fractions.size(), fit.rounds);
  EXPECT_TRUE(std::ranges::is_sorted(fractions));
  EXPECT_EQ(fractions.back(), 1);
}

TEST_P(SvmLimitsTest, StopsWhenCancelledAndLeavesTheContextUsable) {
  int reports = 0;
  SolverOptions cancelled = options_;
  cancelled.progress = Progress(
      [&](double) { return ++reports < 3 ? absl::OkStatus() : absl::CancelledError("enough"); });
  EXPECT_THAT(Train(context(), data_.examples(), cancelled),
              IsError(StatusCode::kCancelled, "enough"));
  EXPECT_EQ(reports, 3);
  ASSERT_OK_AND_ASSIGN(const Fit fit, Train(context(), data_.examples(), options_));
  EXPECT_THAT(Classify(context(), fit.machine, data_.rows.Select(fit.support_rows).Dense(),
                       data_.rows.Dense(), cancelled.progress),
              IsError(StatusCode::kCancelled, "enough"));
}

TEST_P(SvmLimitsTest, ReportsTheGapEachRound) {
  std::vector<double> gaps;
  options_.on_gap = [&](double gap) { gaps.push_back(gap); };
  ASSERT_OK_AND_ASSIGN(const Fit fit, Train(context(), data_.examples(), options_));
  ASSERT_EQ(gaps.size(), fit.rounds + 1);
  EXPECT_EQ(gaps.front(), 2);
  EXPECT_LT(gaps.back(), options_.tolerance);
}

TEST_P(SvmLimitsTest, FailsAtALimitUnlessToldToKeepWhatItHas) {
  ASSERT_OK_AND_ASSIGN(const Fit solved, Train(context(), data_.examples(), options_));
  for (const auto& [limits, text] : {std::pair(Limits{.iterations = 10}, "of 10 steps at a gap of"),
                                     std::pair(Limits{.seconds = 1e-9}, "of 1e-09 seconds at a")}) {
    options_.limits = limits;
    EXPECT_THAT(Train(context(), data_.examples(), options_),
                IsError(StatusCode::kFailedPrecondition, text));
    options_.limits.keep_unconverged = true;
    ASSERT_OK_AND_ASSIGN(const Fit fit, Train(context(), data_.examples(), options_));
    EXPECT_FALSE(fit.converged);
    EXPECT_GT(fit.gap, options_.tolerance);
    EXPECT_TRUE(fit.objective < 0 && fit.objective > solved.objective) << fit.objective;
    EXPECT_OK(Predict(fit, data_, data_.rows));
  }
}

// Straight through the solver, since Train refuses such a tolerance.
TEST_P(SvmLimitsTest, FailsShortOfAToleranceThatCannotBeReached) {
  options_.tolerance = 0;
  options_.limits.iterations = 50'000;
  std::vector<int32_t> rows(data_.rows.size());
  std::iota(rows.begin(), rows.end(), 0);
  const TrainingRows examples = data_.examples();
  const auto solver = SolverFor(examples, options_);
  EXPECT_THAT(FitMachines(*solver, examples, std::array{MachineSpec{&options_, rows}}, false, {}),
              IsError(StatusCode::kFailedPrecondition, "short of the tolerance"));
}

TEST_P(SvmLimitsTest, ValidatesInTheMemoryThatItAsksFor) {
  options_.folds = 2;
  options_.probability = true;
  ASSERT_OK_AND_ASSIGN(const Fit roomy, Train(context(), data_.examples(), options_));
  Reopen(1000);
  const absl::Status refusal = Train(context(), data_.examples(), options_).status();
  ASSERT_THAT(refusal, IsError(StatusCode::kResourceExhausted, "training needs"));
  Reopen(NeededBytes(refusal));
  ASSERT_OK_AND_ASSIGN(const Fit tight, Train(context(), data_.examples(), options_));
  EXPECT_EQ(tight.machine.prob_a, roomy.machine.prob_a);
  EXPECT_EQ(tight.validation, roomy.validation);
}

INSTANTIATE_FOR_EACH_BACKEND(SvmLimitsTest);

TEST(SvmVoteTest, ATieGoesToTheLowestClass) {
  EXPECT_EQ(Vote(std::vector<double>{1, -1, 1}, 3), 0);
  EXPECT_EQ(Vote(std::vector<double>{-1, -1, 1}, 3), 1);
  EXPECT_EQ(Vote(std::vector<double>{0}, 2), 1);
}

}  // namespace
}  // namespace ballast::svm
