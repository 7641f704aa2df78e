// The shares of a search make the rows of the undivided job, and each searches only for its own.

#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "arrow/record_batch.h"

#include "core/io/source.h"
#include "tests/core/resample/harness.h"

namespace ballast::resample {
namespace {

using absl::StatusCode;

// Adds up the work that a job says it will give the device.
class CountingRuntime final : public Runtime {
 public:
  ThreadPool& pool() override { return inner_.pool(); }
  Progress BeginPhase(Phase phase) override { return inner_.BeginPhase(phase); }
  void Warn(std::string message) override { inner_.Warn(std::move(message)); }
  std::vector<std::string> warnings() override { return inner_.warnings(); }
  absl::StatusOr<std::unique_ptr<kernels::Context>> LeaseDevice(
      const DeviceDemand& demand) override {
    operations_ += demand.operations;
    return inner_.LeaseDevice(demand);
  }
  int64_t host_memory_limit() const override { return inner_.host_memory_limit(); }

  double operations() const { return operations_; }

 private:
  TestRuntime inner_;
  double operations_ = 0;
};

// Three classes, with many ties, a category and a group.
Input Mixed() {
  std::string text = "x,y,plan,shop,label\n";
  for (int row = 0; row < 700; ++row) {
    const int label = row % 7 == 0 ? 1 : row % 11 == 0 ? 2 : 0;
    absl::StrAppend(&text, row * 37 % 101 / 8.0, ",", row % 13, ",plan", row * row % 5, ",shop",
                    row % 4, ",", label, "\n");
  }
  return Csv(text);
}

void ExpectSharesMakeTheWhole(const Input& input, Options options, int count) {
  options.synthetic_only = options.lineage = true;
  ASSERT_OK_AND_ASSIGN(const Outcome whole, Oversample(input, options));
  std::vector<int> made(whole.plan->rows());
  int64_t bases = 0;
  for (int index = 0; index < count; ++index) {
    options.share = Share{index, count};
    ASSERT_OK_AND_ASSIGN(const Outcome part, Oversample(input, options));
    int64_t first = 0;
    for (const auto& [position, rows] : part.summary().runs) {
      ASSERT_LE(position + rows, whole.plan->rows());
      EXPECT_TRUE(part.Read(first, first + rows)->Equals(*whole.rows->Slice(position, rows)));
      EXPECT_TRUE(part.rows->Slice(first, rows)->Equals(*whole.rows->Slice(position, rows)));
      for (int64_t row = position; row < position + rows; ++row) ++made[row];
      first += rows;
    }
    EXPECT_EQ(first, part.plan->rows());
    EXPECT_EQ(first, part.summary().rows_added);
    bases += part.summary().bases_searched;
  }
  EXPECT_EQ(std::ranges::count(made, 1), whole.plan->rows());
  EXPECT_EQ(bases, whole.summary().bases_searched);
}

TEST(Shares, TogetherMakeEachRowOfTheUndividedJobOnce) {
  const std::vector<Options> jobs = {
      {},
      {.ratio = 0.2},                       // One class uses only some of its rows.
      {.counts = {{"1", 300}, {"2", 56}}},  // One has whole passes, and the other two new rows.
      {.ratio = 0.01},
      {.categories = Categories::kVote},
      {.group = "shop"},
      {.carry = {"x", "y"}},  // Only categories are left.
  };
  for (size_t job = 0; job < jobs.size(); ++job) {
    for (const int count : {1, 2, 3, 7}) {
      SCOPED_TRACE(absl::StrCat("job ", job, " in ", count, " shares"));
      ExpectSharesMakeTheWhole(Mixed(), jobs[job], count);
    }
  }
}

TEST(Shares, EachAsksTheDeviceForItsPartOfThePairs) {
  const Input input = Csv(Cloud::Blobs({2000, 600}, 1).Text());
  for (int index = 0; index < 3; ++index) {
    CountingRuntime runtime;
    ASSERT_OK_AND_ASSIGN(const auto source, io::Source::Open(input, {}, runtime.pool()));
    ASSERT_OK_AND_ASSIGN(
        const auto plan,
        MakePlan(source, {.synthetic_only = true, .share = Share{index, 3}}, runtime));
    EXPECT_EQ(plan->summary().bases_searched, 200);
    EXPECT_EQ(runtime.operations(), 200 * 600 * 3);
  }
}

TEST(Shares, ATinyClassThatGrowsGreatlyGoesToOneShareWhole) {
  const Input input = Csv(Cloud::Blobs({500, 8, 100}, 1).Text());
  ExpectSharesMakeTheWhole(input, {}, 3);
  std::vector<int64_t> added;
  for (int index = 0; index < 3; ++index) {
    ASSERT_OK_AND_ASSIGN(const Outcome part,
                         Oversample(input, {.synthetic_only = true, .share = Share{index, 3}}));
    added.push_back(
        std::ranges::find(part.summary().classes, "1", &ClassSummary::label)->rows_added);
  }
  EXPECT_THAT(added, testing::UnorderedElementsAre(0, 0, 492));
}

TEST(Shares, AreRefusedWhereTheyCannotWork) {
  const std::vector<std::pair<Options, std::string>> cases = {
      {{.method = "adasyn", .synthetic_only = true, .share = Share{0, 2}}, "adasyn method cannot"},
      {{.method = "random", .synthetic_only = true, .share = Share{0, 2}}, "random method cannot"},
      {{.clean = Cleaning::kEnn, .synthetic_only = true, .share = Share{0, 2}}, "`clean` cannot"},
      {{.share = Share{0, 2}}, "needs `synthetic_only`"},
      {{.synthetic_only = true, .share = Share{2, 2}}, "from 0 to 1, not 2"},
      {{.synthetic_only = true, .share = Share{0, 0}}, "from 1 to 256, not 0"},
  };
  for (const auto& [options, message] : cases) {
    const absl::Status status = Validate(options);
    EXPECT_EQ(status.code(), StatusCode::kInvalidArgument);
    EXPECT_THAT(status.message(), testing::HasSubstr(message));
  }
}

}  // namespace
}  // namespace ballast::resample
