// Rounds on batches of dual problems, against gradients recomputed in plain float64.

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <vector>

#include "kernels/svm/ops.h"
#include "tests/kernels/devices.h"
#include "tests/kernels/svm/reference.h"
#include "tests/support/status.h"

namespace ballast::kernels {
namespace {

constexpr double kTolerance = 1e-3;
constexpr int kMostRounds = 300;

// Classifies `count` rows from `first` on, with bounds that differ from row to row.
void AddProblem(const TestRows& rows, const KernelFunction& kernel, int32_t first, int32_t count,
                DualProblems& problems) {
  problems.list.push_back({kernel, std::ssize(problems.variables), count});
  const std::vector<int32_t> classes = NoisyClasses(rows, 2, 7);
  for (int32_t row = first; row < first + count; ++row) {
    const double bound = 0.1 * (1 + row % 3);
    const bool positive = row == first || (row != first + 1 && classes[row] == 0);
    problems.variables.push_back(positive ? DualVariable{0, bound, -1, row}
                                          : DualVariable{-bound, 0, 1, row});
  }
}

// Adds a problem of two sides over all rows, the `split` first of which are positive. Each side
// starts with a sum of `sum` in size.
void AddTwoSides(const TestRows& rows, const KernelFunction& kernel, int32_t split, int sum,
                 DualProblems& problems) {
  problems.list.push_back(
      {kernel, std::ssize(problems.variables), static_cast<int32_t>(rows.size()), split});
  std::vector<int64_t> members;
  std::vector<double> start;
  for (int32_t row = 0; row < rows.size(); ++row) {
    problems.variables.push_back(row < split ? DualVariable{0, 1, 0.3, row}
                                             : DualVariable{-1, 0, -2, row});
    problems.coefficients.push_back(row < split ? row < sum : -(row - split < sum));
    if (problems.coefficients.back() == 0) continue;
    members.push_back(row);
    start.push_back(problems.coefficients.back());
  }
  for (const DualVariable& variable : PartOf(problems.variables, problems.list.back())) {
    problems.gradients.push_back(variable.linear +
                                 PlainSum(kernel, rows, members, start, rows[variable.row]));
  }
}

struct Outcome {
  std::vector<double> coefficients;
  std::vector<double> gradients;
  std::vector<DualState> states;  // As the last round found them.
};

class SvmBatchTest : public DeviceTest {
 protected:
  // Runs rounds on the listed problems until all are solved, or `rounds` have run.
  absl::StatusOr<Outcome> Run(const MatrixView& view, const DualProblems& problems,
                              Precision precision, std::span<const int32_t> listed,
                              int rounds = kMostRounds) {
    const SvmRows rows({&view, 1}, problems.list[0].kernel.kind, context().pool());
    ASSIGN_OR_RETURN(const auto resident, context().svm().Load(rows, precision));
    ASSIGN_OR_RETURN(const auto batch, resident->Start(problems));
    Outcome outcome = {.coefficients = std::vector<double>(problems.variables.size(), NAN),
                       .gradients = outcome.coefficients,
                       .states = std::vector<DualState>(listed.size())};
    for (int round = 0; round < rounds; ++round) {
      RETURN_IF_ERROR(batch->Round(listed, kTolerance, outcome.states, {}));
      if (std::ranges::max(outcome.states, {}, &DualState::gap).gap < kTolerance) break;
    }
    RETURN_IF_ERROR(batch->Read(outcome.coefficients, outcome.gradients));
    return outcome;
  }

  // Expects a feasible point whose gradients are right. Returns its gap.
  static double CheckedGap(const TestRows& rows, const DualProblems& problems, int problem,
                           const Outcome& outcome, double error, double shift = 0) {
    const DualProblem& own = problems.list[problem];
    const auto variables = PartOf(problems.variables, own);
    const auto coefficients = PartOf(outcome.coefficients, own);
    std::vector<int64_t> members(variables.size());
    std::ranges::transform(variables, members.begin(), &DualVariable::row);
    std::array<double, 2> drift = {};
    std::array<double, 2> lowest = {INFINITY, INFINITY};
    std::array<double, 2> highest = {-INFINITY, -INFINITY};
    double worst = 0;
    for (size_t v = 0; v < variables.size(); ++v) {
      const auto& [lower, upper, linear, row] = variables[v];
      EXPECT_TRUE(coefficients[v] >= lower && coefficients[v] <= upper) << v;
      const bool side = own.split != 0 && v >= own.split;
      drift[side] += coefficients[v];
      if (!problems.coefficients.empty()) drift[side] -= problems.coefficients[own.start + v];
      const double gradient = outcome.gradients[own.start + v] - (side ? shift : 0);
      const double off = std::abs(
          linear + PlainSum(own.kernel, rows, members, coefficients, rows[row]) - gradient);
      if (!(off <= worst)) worst = std::isnan(off) ? INFINITY : off;
      if (coefficients[v] < upper) lowest[side] = std::min(lowest[side], gradient);
      if (coefficients[v] > lower) highest[side] = std::max(highest[side], gradient);
    }
    EXPECT_LE(worst, error);
    EXPECT_THAT(drift, testing::Each(testing::DoubleNear(0, 1e-12)));
    return std::max(highest[0] - lowest[0], highest[1] - lowest[1]);
  }

  void ExpectSolved(const TestRows& rows, const MatrixView& view, const DualProblems& problems,
                    Precision precision) {
    std::vector<int32_t> all(problems.count());
    std::iota(all.begin(), all.end(), 0);
    ASSERT_OK_AND_ASSIGN(const Outcome outcome, Run(view, problems, precision, all));
    for (int p = 0; p < problems.count(); ++p) {
      SCOPED_TRACE(p);
      const double gap =
          CheckedGap(rows, problems, p, outcome, precision == Precision::kFloat32 ? 2e-5 : 1e-11,
                     outcome.states[p].shift);
      EXPECT_LT(gap, kTolerance);
      EXPECT_NEAR(outcome.states[p].gap, gap, 1e-11);
      EXPECT_GT(outcome.states[p].steps, 0);
    }
  }
};

TEST_P(SvmBatchTest, SolvesWithEveryKernelAndPrecision) {
  const TestRows rows = RandomRows(90, {}, 1);
  for (const KernelKind kind :
       {KernelKind::kLinear, KernelKind::kPolynomial, KernelKind::kRbf, KernelKind::kSigmoid}) {
    SCOPED_TRACE(static_cast<int>(kind));
    DualProblems problems;
    AddProblem(rows, {.kind = kind, .gamma = 0.1, .coef0 = 0.5}, 0, rows.size(), problems);
    ExpectSolved(rows, rows.Dense(), problems, Precision::kFloat32);
    ExpectSolved(rows, rows.Dense(), problems, Precision::kFloat64);
  }
}

TEST_P(SvmBatchTest, SolvesProblemsOfManySizesAndKernelsTogether) {
  const TestRows rows = RandomRows(1300, {}, 2);
  DualProblems problems;
  AddProblem(rows, {.gamma = 0.2}, 5, 2, problems);
  AddProblem(rows, {.gamma = 0.1}, 0, rows.size(), problems);
  AddProblem(rows, {.gamma = 0.5}, 1000, 129, problems);
  ExpectSolved(rows, rows.DenseFloats(), problems, Precision::kFloat32);
}

TEST_P(SvmBatchTest, SolvesOnWholeNumbersWithDuplicates) {
  const TestRows rows = RandomRows(300, {.columns = 40, .density = 0.06, .whole = true}, 3);
  DualProblems problems;
  AddProblem(rows, {.gamma = 0.1}, 0, rows.size(), problems);
  ExpectSolved(rows, rows.Sparse(), problems, Precision::kFloat32);
}

TEST_P(SvmBatchTest, SolvesOnWideSparseRows) {
  const TestRows rows = RandomRows(100, {.columns = 2000, .density = 0.004}, 4);
  DualProblems problems;
  AddProblem(rows, {.gamma = 0.1}, 0, rows.size(), problems);
  ExpectSolved(rows, rows.Sparse(), problems, Precision::kFloat32);
}

TEST_P(SvmBatchTest, EachOfTwoSidesKeepsItsSum) {
  const TestRows many = RandomRows(1300, {.columns = 3}, 8);
  DualProblems problems;
  AddTwoSides(many, {.gamma = 0.3}, 100, 40, problems);
  AddTwoSides(many, {.gamma = 1}, 1250, 50, problems);  // The second side cannot move.
  ExpectSolved(many, many.Dense(), problems, Precision::kFloat32);

  const TestRows few = RandomRows(70, {}, 9);
  problems = {};
  AddTwoSides(few, {.gamma = 0.2}, 35, 20, problems);
  AddTwoSides(few, {.gamma = 0.2}, 3, 3, problems);  // Nor can this first side.
  ExpectSolved(few, few.Dense(), problems, Precision::kFloat64);
}

TEST_P(SvmBatchTest, ARoundReportsTheStateThatItFound) {
  const TestRows rows = RandomRows(2500, {.columns = 3}, 5);
  DualProblems problems;
  AddProblem(rows, {.gamma = 0.3}, 0, rows.size(), problems);
  const std::array<int32_t, 1> only = {0};
  ASSERT_OK_AND_ASSIGN(const Outcome one,
                       Run(rows.Dense(), problems, Precision::kFloat64, only, 1));
  ASSERT_OK_AND_ASSIGN(const Outcome two,
                       Run(rows.Dense(), problems, Precision::kFloat64, only, 2));
  EXPECT_EQ(one.states[0].gap, 2);
  EXPECT_EQ(one.states[0].steps, 0);
  EXPECT_NEAR(two.states[0].gap, CheckedGap(rows, problems, 0, one, 1e-11), 1e-11);
  EXPECT_GT(two.states[0].steps, 0);
}

TEST_P(SvmBatchTest, APathDependsOnNeitherItsBatchNorTheThreads) {
  constexpr int kRounds = 2;
  constexpr int kOtherSize = 50;
  const TestRows rows = RandomRows(1100, {}, 6);
  DualProblems alone;
  AddProblem(rows, {.gamma = 0.2}, 0, rows.size(), alone);
  DualProblems together;
  AddProblem(rows, {.gamma = 1}, 0, kOtherSize, together);
  AddProblem(rows, {.gamma = 0.2}, 0, rows.size(), together);

  ASSERT_OK_AND_ASSIGN(const Outcome first, Run(rows.Dense(), alone, Precision::kFloat32,
                                                std::array<int32_t, 1>{0}, kRounds));
  Reopen(kDefaultBudget, /*threads=*/5);
  ASSERT_OK_AND_ASSIGN(const Outcome second, Run(rows.Dense(), together, Precision::kFloat32,
                                                 std::array<int32_t, 1>{1}, kRounds));
  EXPECT_THAT(std::span(second.coefficients).first(kOtherSize), testing::Each(0));
  EXPECT_TRUE(
      std::ranges::equal(std::span(second.coefficients).subspan(kOtherSize), first.coefficients));
  EXPECT_TRUE(std::ranges::equal(std::span(second.gradients).subspan(kOtherSize), first.gradients));
}

// A GPU deals the problems among its streams, and these are more problems than it has streams.
TEST_P(SvmBatchTest, EachOfManyProblemsTakesOnlyTheRoundsThatListIt) {
  constexpr int kProblems = 17;
  const std::vector<std::vector<int32_t>> rounds = {
      {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}, {15, 8, 1, 3}, {3}, {0, 14, 7, 2, 8}};
  const TestRows rows = RandomRows(1300, {.columns = 3}, 8);
  const MatrixView view = rows.Dense();
  const auto add = [&](int p, DualProblems& problems) {
    AddProblem(rows, {.gamma = 0.1 * (1 + p)}, p, 1100 + 10 * p, problems);
  };
  DualProblems together;
  for (int p = 0; p < kProblems; ++p) add(p, together);
  const SvmRows surveyed({&view, 1}, KernelKind::kRbf, context().pool());
  ASSERT_OK_AND_ASSIGN(const auto resident, context().svm().Load(surveyed, Precision::kFloat32));
  ASSERT_OK_AND_ASSIGN(const auto batch, resident->Start(together));
  std::vector<std::vector<DualState>> states(kProblems);
  for (const std::vector<int32_t>& listed : rounds) {
    std::vector<DualState> found(listed.size());
    ASSERT_OK(batch->Round(listed, kTolerance, found, {}));
    for (size_t i = 0; i < listed.size(); ++i) states[listed[i]].push_back(found[i]);
  }
  std::vector<double> coefficients(together.variables.size());
  std::vector<double> gradients(coefficients.size());
  ASSERT_OK(batch->Read(coefficients, gradients));

  for (int p = 0; p < kProblems; ++p) {
    SCOPED_TRACE(p);
    DualProblems alone;
    add(p, alone);
    ASSERT_OK_AND_ASSIGN(const Outcome expected, Run(view, alone, Precision::kFloat32,
                                                     std::array<int32_t, 1>{0}, states[p].size()));
    EXPECT_TRUE(std::ranges::equal(PartOf(coefficients, together.list[p]), expected.coefficients));
    EXPECT_TRUE(std::ranges::equal(PartOf(gradients, together.list[p]), expected.gradients));
    if (states[p].empty()) continue;
    EXPECT_EQ(states[p].back().gap, expected.states[0].gap);
    EXPECT_EQ(states[p].back().steps, expected.states[0].steps);
  }
}

TEST_P(SvmBatchTest, FitsItsFootprint) {
  for (const RowRecipe& recipe : {RowRecipe{}, RowRecipe{.columns = 2000, .density = 0.004}}) {
    const TestRows rows = RandomRows(200, recipe, 7);
    const MatrixView view = rows.Sparse();
    DualProblems problems;
    AddProblem(rows, {.gamma = 0.2}, 0, rows.size(), problems);
    AddProblem(rows, {.gamma = 0.2}, 0, 10, problems);
    for (const Precision precision : {Precision::kFloat32, Precision::kFloat64}) {
      const SvmRows surveyed({&view, 1}, KernelKind::kRbf, context().pool());
      const SvmFootprint footprint = context().svm().Footprint(surveyed, precision, rows.size());
      Reopen(footprint.Total(problems.count(), problems.variables.size()));
      EXPECT_OK(Run(view, problems, precision, std::array<int32_t, 2>{0, 1}, 1));
    }
  }
}

INSTANTIATE_FOR_EACH_ARITHMETIC(SvmBatchTest);

}  // namespace
}  // namespace ballast::kernels
