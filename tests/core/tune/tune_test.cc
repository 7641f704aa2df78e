#include "core/tune/tune.h"

#include <memory>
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
  options.train.tolerance = 1e-6;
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
