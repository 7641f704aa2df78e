#include "core/tune/tune.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <numbers>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"

#include "tests/core/runtime/test_runtime.h"
#include "tests/core/table/test_tables.h"
#include "tests/support/status.h"

namespace ballast::tune {
namespace {

using ::testing::DoubleNear;
using ::testing::Pointwise;

constexpr int kRows = 600;

// One row in six is of the class true, which lies a little to one side.
std::shared_ptr<const io::Source> Blobs() {
  std::mt19937 random(1);
  std::normal_distribution<double> normal;
  const auto is_rare = [](int i) { return i % 6 == 0; };
  std::vector<table::TestColumn> columns;
  for (int c = 0; c < 100; ++c) {
    const auto cell = [&](int i) { return absl::StrCat(normal(random) + 0.2 * is_rare(i)); };
    columns.push_back({absl::StrCat("x", c), arrow::float64(), table::JsonOf(kRows, cell)});
  }
  const auto label = [&](int i) { return is_rare(i) ? "true" : "false"; };
  columns.push_back({"y", arrow::boolean(), table::JsonOf(kRows, label)});
  return table::SourceOf(columns);
}

Options SmallGrid() {
  Options options = {.c = {0.25, 1, 8}, .gamma = {0.01}};
  options.train.machine.tolerance = 1e-6;
  return options;
}

// In the order of the grid.
std::vector<double> Areas(const Result& result) {
  std::vector<double> areas(result.ranking.size());
  for (const CandidateResult& entry : result.ranking) {
    EXPECT_EQ(entry.fault, "");
    EXPECT_EQ(entry.scores.at("roc_auc").folds, 5);
    areas[entry.index] = entry.scores.at("roc_auc").mean;
  }
  return areas;
}

TEST(Tune, ScoresTheSameWhenFewerFoldsFitInMemory) {
  const auto source = Blobs();
  TestRuntime roomy;
  ASSERT_OK_AND_ASSIGN(const Result expected, Tune(*source, SmallGrid(), roomy));
  for (const TestRuntime::Options& limits : {TestRuntime::Options{.host_memory = 12 * kMiB},
                                             TestRuntime::Options{.device_memory = 6 * kMiB}}) {
    TestRuntime small(limits);
    ASSERT_OK_AND_ASSIGN(const Result result, Tune(*source, SmallGrid(), small));
    EXPECT_THAT(Areas(result), Pointwise(DoubleNear(1e-4), Areas(expected)));
    EXPECT_GT(small.leases(), roomy.leases());
  }
}

TEST(Tune, ScoresAWarmStartAsAColdOne) {
  const auto source = Blobs();
  Options options = SmallGrid();
  options.remedies = {{.weights = true}};
  TestRuntime runtime;
  const std::vector<double> warm = Areas(Tune(*source, options, runtime).value());
  std::vector<double> cold;
  for (const double c : SmallGrid().c) {
    options.c = {c};
    cold.push_back(Areas(Tune(*source, options, runtime).value()).front());
  }
  EXPECT_THAT(warm, Pointwise(DoubleNear(1e-4), cold));
}

TEST(Tune, ScoresACandidateTheSameBesideOneThatNeedsFloat64) {
  const auto source = Blobs();
  Options options = {.c = {1}, .gamma = {0.01}, .remedies = {{}}};
  TestRuntime runtime;
  ASSERT_OK_AND_ASSIGN(const Result alone, Tune(*source, options, runtime));
  options.gamma.push_back(1e-9);
  ASSERT_OK_AND_ASSIGN(const Result together, Tune(*source, options, runtime));
  ASSERT_EQ(together.ranking.front().candidate.gamma, 0.01);
  EXPECT_EQ(together.threshold, alone.threshold);
}

// The class true is a third of the rows. It lies in stripes that are `width` wide, or if that is 0
// on one side of a plane, with some noise.
std::shared_ptr<const io::Source> Plane(int rows, int columns, double width) {
  std::mt19937 random(2);
  std::uniform_real_distribution<double> uniform(-1, 1);
  std::vector<double> sums(rows);
  std::vector<table::TestColumn> table;
  for (int c = 0; c < columns; ++c) {
    const auto cell = [&](int i) {
      const double value = uniform(random);
      sums[i] += value;
      return absl::StrCat(value);
    };
    table.push_back({absl::StrCat("x", c), arrow::float64(), table::JsonOf(rows, cell)});
  }
  const auto label = [&](int i) {
    const bool inside = width > 0 ? std::cos(2 * std::numbers::pi * sums[i] / (3 * width)) > 0.5
                                  : sums[i] + 0.1 * uniform(random) > 0.25 * std::sqrt(columns);
    return inside ? "true" : "false";
  };
  table.push_back({"y", arrow::boolean(), table::JsonOf(rows, label)});
  return table::SourceOf(table);
}

double BestScore(const Result& result) {
  return result.ranking.front().scores.at(result.metric.key()).mean;
}

TEST(Tune, DropsWeakCandidatesOnASampleUnlessTheGridIsListed) {
  constexpr int kMany = 12'000;
  const auto source = Plane(kMany, 2, 0.8);
  TestRuntime runtime;
  Options options = {.remedies = {{}, {.weights = true}}, .folds = 2};
  ASSERT_OK_AND_ASSIGN(const Result raced, Tune(*source, options, runtime));
  const auto finalists = std::ranges::count(raced.ranking, kMany, &CandidateResult::rows);
  EXPECT_GE(raced.ranking.size(), 40);
  EXPECT_LT(finalists, raced.ranking.size() / 2);
  EXPECT_EQ(raced.ranking.front().rows, kMany);
  EXPECT_EQ(raced.validation.rows, kMany);
  EXPECT_EQ(std::ranges::count(raced.ranking, kMany / 4, &CandidateResult::rows),
            raced.ranking.size() - finalists);
  for (const Remedy& remedy : options.remedies) {
    EXPECT_TRUE(std::ranges::any_of(raced.ranking, [&](const CandidateResult& entry) {
      return entry.candidate.remedy == remedy && entry.rows == kMany;
    }));
  }

  options.c = {1, 16};
  options.gamma = {0.5, 2};
  ASSERT_OK_AND_ASSIGN(const Result listed, Tune(*source, options, runtime));
  EXPECT_EQ(std::ranges::count(listed.ranking, kMany, &CandidateResult::rows), 8);
  EXPECT_EQ(listed.ranking.size(), 8);
  EXPECT_GT(BestScore(raced), BestScore(listed) - 0.001);
}

TEST(Tune, WidensTheGridWhereTheBestIsOnItsEdge) {
  const auto source = Plane(1500, 1, 0.1);
  TestRuntime runtime;
  Options options = {.remedies = {{}}, .folds = 2};
  ASSERT_OK_AND_ASSIGN(const Result widened, Tune(*source, options, runtime));
  options.gamma = {0.0625, 0.25, 1, 4};
  ASSERT_OK_AND_ASSIGN(const Result narrow, Tune(*source, options, runtime));
  EXPECT_GT(widened.ranking.front().candidate.gamma, 4);
  EXPECT_GT(BestScore(widened), BestScore(narrow) + 0.05);
}

TEST(Tune, TrainsALinearModelIfOneWins) {
  TestRuntime runtime;
  Options options = {.remedies = {{}}, .folds = 2};
  options.train.machine.max_vectors = 4;  // This is too few for any RBF candidate.
  ASSERT_OK_AND_ASSIGN(const Result result, Tune(*Plane(400, 10, 0), options, runtime));
  EXPECT_TRUE(result.ranking.front().candidate.linear);
  EXPECT_EQ(result.trained.model.machine.kernel.kind, svm::KernelKind::kLinear);
  EXPECT_EQ(result.trained.model.support_vectors.rows(), 1);
  EXPECT_GT(BestScore(result), 0.98);
}

TEST(Tune, StopsWhenCancelledOrOutOfMemory) {
  const auto source = Blobs();
  for (const Phase phase : {Phase::kRead, Phase::kSearch, Phase::kSolve}) {
    TestRuntime runtime;
    runtime.CancelIn(phase);
    EXPECT_THAT(Tune(*source, SmallGrid(), runtime), IsError(absl::StatusCode::kCancelled, ""));
  }
  TestRuntime tiny({.device_memory = 64 * kKiB});
  EXPECT_THAT(Tune(*source, SmallGrid(), tiny), IsError(absl::StatusCode::kResourceExhausted, ""));
}

}  // namespace
}  // namespace ballast::tune
