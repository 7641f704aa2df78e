// The way of solving large problems, on small ones, against plain float64.

#include "core/svm/smo/large_problem.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "base/status_macros.h"
#include "core/svm/dual.h"
#include "core/svm/optimality.h"
#include "tests/core/svm/svm_test.h"

namespace ballast::svm {
namespace {

using kernels::DualProblems;

// A problem of 2,000 variables then has a sample, which has one too.
constexpr LargeSizes kSizes = {.large = 200, .shrunk = 100};

DualProblems ProblemOf(const Labelled& data, const SolverOptions& options) {
  std::array<ClassRows, 2> members;
  for (int32_t row = 0; row < data.rows.size(); ++row) {
    const int label = IsClassifier(options.type) ? data.classes[row] : 0;
    members[label].rows.push_back(row);
  }
  for (const int label : {0, 1}) {
    members[label].SetBounds(
        [&](int32_t row) { return UnitBound(options, label) * (1 + 0.1 * (row % 3)); });
  }
  const Dual dual(options, members[0], members[1], data.targets);
  const ProblemOutline outline = dual.Outline();
  DualProblems problem = {.list = {{options.kernel, 0, outline.variables, outline.split}}};
  problem.variables.resize(outline.variables);
  problem.coefficients.assign(outline.from_zero ? 0 : outline.variables, 0);
  ThreadPool pool(1);
  dual.Write(problem.variables, problem.coefficients, pool);
  return problem;
}

double SumOf(std::span<const double> values) { return std::reduce(values.begin(), values.end()); }

class SvmLargeProblemTest : public SvmTest {
 protected:
  absl::StatusOr<DualProblems> Solve(const Labelled& data, const SolverOptions& options,
                                     bool large) {
    const kernels::MatrixView view = data.rows.Dense();
    const kernels::SvmRows rows({&view, 1}, options.kernel.kind, context().pool());
    ASSIGN_OR_RETURN(const auto resident, context().svm().Load(rows, kernels::Precision::kFloat32));
    RoundRunner runner(context(), *resident, options, SolverClock::now(), INFINITY);
    DualProblems problem = ProblemOf(data, options);
    if (!problem.coefficients.empty()) RETURN_IF_ERROR(runner.FindGradients(problem, {}));
    Convergence convergence = runner.NewConvergence(problem.largest());
    RETURN_IF_ERROR(large ? SolveLarge(runner, kSizes, problem, convergence, options.progress)
                          : runner.Run(problem, {&convergence, 1}, {}));
    return problem;
  }

  // Replaces the gradients with those in plain float64, which they should be near.
  static void Recompute(const Labelled& data, DualProblems& problem) {
    std::vector<int64_t> rows;
    std::vector<double> weights;
    for (size_t v = 0; v < problem.variables.size(); ++v) {
      const auto& [lower, upper, linear, row] = problem.variables[v];
      ASSERT_TRUE(problem.coefficients[v] >= lower && problem.coefficients[v] <= upper) << v;
      if (problem.coefficients[v] == 0) continue;
      rows.push_back(row);
      weights.push_back(problem.coefficients[v]);
    }
    for (size_t v = 0; v < problem.variables.size(); ++v) {
      const double gradient =
          problem.variables[v].linear + PlainSum(problem.list[0].kernel, data.rows, rows, weights,
                                                 data.rows[problem.variables[v].row]);
      ASSERT_NEAR(std::exchange(problem.gradients[v], gradient), gradient, 1e-4) << v;
    }
  }

  void ExpectSolved(const Labelled& data, SolverOptions options) {
    SCOPED_TRACE(static_cast<int>(options.type));
    std::vector<double> fractions;
    options.progress = Progress([&](double fraction) {
      fractions.push_back(fraction);
      return absl::OkStatus();
    });
    ASSERT_OK_AND_ASSIGN(const DualProblems plain, Solve(data, options, /*large=*/false));
    ASSERT_OK_AND_ASSIGN(DualProblems large, Solve(data, options, /*large=*/true));
    ThreadPool& pool = context().pool();
    EXPECT_LT(MeasureOptimality(large, 0, pool).gap(), options.tolerance);
    Recompute(data, large);
    const double objective = MeasureOptimality(plain, 0, pool).objective;
    EXPECT_NEAR(MeasureOptimality(large, 0, pool).objective, objective, 1e-5 * std::abs(objective));
    const int32_t split = large.list[0].split;
    const std::span<const double> ours = large.coefficients;
    const std::span<const double> theirs = plain.coefficients;
    EXPECT_NEAR(SumOf(ours.first(split)), SumOf(theirs.first(split)), 1e-9);
    EXPECT_NEAR(SumOf(ours.subspan(split)), SumOf(theirs.subspan(split)), 1e-9);
    EXPECT_TRUE(std::ranges::is_sorted(fractions));
  }
};

TEST_P(SvmLargeProblemTest, EveryType) {
  for (const Type type : kTypes) {
    ExpectSolved(RandomExamples(IsRegressor(type) ? 1000 : 2000, {.columns = 3}, 2, 1),
                 {.type = type, .kernel = {.gamma = 0.2}, .c = 0.5});
  }
}

TEST_P(SvmLargeProblemTest, MostlyFreeVectors) {
  ExpectSolved(RandomExamples(600, {}, 2, 2), {.kernel = {.gamma = 3}, .c = 10});
}

TEST_P(SvmLargeProblemTest, ManyCopiesOfAFewRows) {
  ExpectSolved(RandomExamples(1500, {.columns = 1, .whole = true}, 2, 3), {.kernel = {.gamma = 1}});
}

TEST_P(SvmLargeProblemTest, AClassThatASampleMayLack) {
  Labelled data = RandomExamples(1500, {}, 2, 4);
  std::ranges::fill(data.classes, 0);
  data.classes[700] = 1;
  ExpectSolved(data, {.kernel = {.gamma = 0.2}});
}

TEST_P(SvmLargeProblemTest, ALimitLeavesAFeasiblePointThatIsBetterThanZero) {
  const Labelled data = RandomExamples(2000, {}, 2, 5);
  SolverOptions options = {.kernel = {.gamma = 0.2}, .limits = {.iterations = 100}};
  EXPECT_THAT(Solve(data, options, /*large=*/true),
              IsError(absl::StatusCode::kFailedPrecondition, "limit of 100 steps"));
  options.limits.keep_unconverged = true;
  ASSERT_OK_AND_ASSIGN(DualProblems problem, Solve(data, options, /*large=*/true));
  Recompute(data, problem);
  EXPECT_LT(MeasureOptimality(problem, 0, context().pool()).objective, 0);
}

INSTANTIATE_FOR_EACH_ARITHMETIC(SvmLargeProblemTest);

}  // namespace
}  // namespace ballast::svm
