// The same bytes however the work is cut, and what a plan holds.

#include <thread>

#include "absl/strings/str_cat.h"
#include "arrow/record_batch.h"

#include "core/io/source.h"
#include "tests/core/resample/harness.h"
#include "tests/kernels/devices.h"

namespace ballast::resample {
namespace {

using absl::StatusCode;

const std::vector<Options>& EveryKindOfJob() {
  static const std::vector<Options> jobs = {
      {.method = "smote", .scale = table::Scaling::kStandard},
      {.method = "random", .fields = {{"shrinkage", 0.5}}},
      {.method = "borderline1"},
      {.method = "borderline2"},
      {.method = "adasyn"},
      {.method = "kmeans"},
      {.method = "smote", .clean = Cleaning::kTomek},
      {.method = "random", .clean = Cleaning::kEnn},
  };
  return jobs;
}

// The rows of a cloud, as they are.
Batch RowsOf(const Cloud& cloud) {
  return Oversample(Csv(cloud.Text()), {.ratio = 1e-9}).value().rows;
}

absl::StatusOr<Estimate> EstimateOf(const Cloud& cloud, const Options& options, int64_t limit) {
  TestRuntime runtime({.host_memory = limit});
  ASSIGN_OR_RETURN(const auto source, io::Source::Open(Csv(cloud.Text()), {}, runtime.pool()));
  return EstimatePlan(*source, options, runtime);
}

using SameBytes = DeviceTest;

TEST_P(SameBytes, ForAnyDeviceThreadsMemoryAndBatches) {
  const Batch rows = RowsOf(Cloud::Blobs({1500, 400, 90}, 1));
  const TestRuntime::Options other = {.backend = GetParam().backend,
                                      .threads = 3,
                                      .device_memory = 4 * kMiB,
                                      .host_memory = 4 * kMiB};
  for (Options options : EveryKindOfJob()) {
    SCOPED_TRACE(options.method);
    options.lineage = true;
    ASSERT_OK_AND_ASSIGN(const Outcome plain,
                         Oversample(Arrow(rows, 5000), options, {.threads = 1}));
    ASSERT_OK_AND_ASSIGN(const Outcome cut, Oversample(Arrow(rows, 37), options, other));
    for (const std::string name : {"out.parquet", "out.csv"}) {
      EXPECT_TRUE(cut.Write(name) == plain.Write(name)) << name;
    }
    options.seed = 1;
    ASSERT_OK_AND_ASSIGN(const Outcome reseeded, Oversample(Arrow(rows), options));
    EXPECT_FALSE(reseeded.rows->Equals(*plain.rows));
  }
}

INSTANTIATE_FOR_EACH_BACKEND(SameBytes);

// If this changes, so must kGeneratorVersion.
TEST(Plan, TheRowsOfThisGeneratorVersion) {
  static_assert(kGeneratorVersion == 1);
  ASSERT_OK_AND_ASSIGN(const Outcome outcome, Oversample(Csv("x,y\n0,a\n1000,a\n3000,a\n"),
                                                         {.counts = {{"a", 8}}, .seed = 42}));
  EXPECT_THAT(Numbers(outcome.new_rows, "x"), testing::ElementsAre(1368, 468, 2469, 1510, 1603));
}

TEST(Plan, AnyRangeIsThatPartOfTheWhole) {
  const Input input = Csv(Cloud::Blobs({150, 40, 20}, 1).Text());
  for (const Cleaning clean : {Cleaning::kNone, Cleaning::kEnn}) {
    ASSERT_OK_AND_ASSIGN(const Outcome whole, Oversample(input, {.clean = clean, .lineage = true}));
    const int64_t rows = whole.plan->rows();
    const int64_t originals = Histogram(Texts(whole.rows, "ballast_synthetic"))["false"];
    const std::vector<int64_t> cuts = {0, 1, 64, originals - 1, originals, originals + 1, rows};
    const std::string header = whole.Write("out.csv", 0, 0);
    for (const int64_t cut : cuts) {
      EXPECT_EQ(
          whole.Write("out.csv", 0, cut) + whole.Write("out.csv", cut, rows).substr(header.size()),
          whole.Write("out.csv"));
      for (const int64_t end : cuts) {
        if (end < cut) continue;
        EXPECT_TRUE(whole.Read(cut, end)->Equals(*whole.rows->Slice(cut, end - cut)));
      }
    }
    ASSERT_OK_AND_ASSIGN(
        const Outcome only,
        Oversample(input, {.clean = clean, .lineage = true, .synthetic_only = true}));
    EXPECT_TRUE(only.rows->Equals(*whole.rows->Slice(originals)));
    EXPECT_EQ(only.Write("out.csv"), whole.Write("out.csv", originals, rows));
  }
}

TEST(Plan, RefusesARangeBeyondItsRows) {
  ASSERT_OK_AND_ASSIGN(const Outcome outcome, Oversample(Csv("x,y\n1,a\n2,b\n")));
  for (const auto& [begin, end] : {std::pair{-1, 1}, {2, 1}, {0, 3}}) {
    EXPECT_THAT(outcome.plan->Read(begin, end, outcome.runtime->pool(), {}),
                IsError(StatusCode::kOutOfRange, "2 rows"));
  }
}

TEST(Plan, MakesTheLastOfATrillionRowsOnSeveralThreadsAtOnce) {
  Outcome outcome = {.runtime = std::make_unique<TestRuntime>()};
  ASSERT_OK_AND_ASSIGN(auto source,
                       io::Source::Open(Csv("x,y\n1.5,a\n2.5,a\n"), {}, outcome.runtime->pool()));
  ASSERT_OK_AND_ASSIGN(outcome.plan,
                       MakePlan(source, {.counts = {{"a", kMaxClassRows}}}, *outcome.runtime));
  std::vector<Batch> reads(3);
  {
    std::vector<std::jthread> readers;
    readers.reserve(reads.size());
    for (Batch& read : reads) {
      readers.emplace_back([&] { read = outcome.Read(kMaxClassRows - 200'000, kMaxClassRows); });
    }
  }
  EXPECT_NEAR(Mean(Numbers(reads[0], "x")), 2, 0.01);
  for (const Batch& read : reads) EXPECT_TRUE(read->Equals(*reads[0]));
}

TEST(Plan, LineageFollowsEachOriginalLine) {
  ASSERT_OK_AND_ASSIGN(const Outcome outcome,
                       Oversample(Csv("x,y\r\n1.50,a\r\n2,a\r\n3.25,b\r\n"), {.lineage = true}));
  EXPECT_EQ(outcome.Write("out.csv"),
            "x,y,ballast_synthetic,ballast_base,ballast_neighbor,ballast_step\r\n"
            "1.50,a,false,,,\r\n2,a,false,,,\r\n3.25,b,false,,,\r\n3.25,b,true,2,2,0.0\r\n");
}

TEST(Memory, OnlyMethodsThatHoldAllRowsNeedMoreForALargerMajority) {
  constexpr int64_t kLimit = 512 * kKiB;
  const Cloud small = Cloud::Blobs({2000, 100}, 1);
  const Cloud large = Cloud::Blobs({20'000, 100}, 1);
  const Input input = Arrow(RowsOf(large), 500);
  for (const Options& options : EveryKindOfJob()) {
    SCOPED_TRACE(options.method);
    ASSERT_OK_AND_ASSIGN(const Estimate less, EstimateOf(small, options, kLimit));
    ASSERT_OK_AND_ASSIGN(const Estimate more, EstimateOf(large, options, kLimit));
    const absl::StatusOr<Outcome> limited = Oversample(input, options, {.host_memory = kLimit});
    if (options.method == "kmeans" || options.clean != Cleaning::kNone) {
      EXPECT_GT(more.host_memory_bytes, 5 * less.host_memory_bytes);
      EXPECT_THAT(limited,
                  IsError(StatusCode::kResourceExhausted,
                          options.method == "kmeans" ? "holds every row" : "holds all original"));
      continue;
    }
    EXPECT_EQ(more.host_memory_bytes, less.host_memory_bytes);
    ASSERT_OK(limited);
    EXPECT_LT(limited->plan->memory_bytes(), more.host_memory_bytes);
    // Under this limit the majority passes in many blocks, and with none in one.
    ASSERT_OK_AND_ASSIGN(const Outcome unlimited, Oversample(input, options));
    EXPECT_TRUE(limited->rows->Equals(*unlimited.rows));
  }
}

TEST(Memory, AnIdentifierDoesNotHideTheEmbeddingOfCategories) {
  // Class 0 does not grow, so an id that repeats there misleads only the first rows.
  for (const bool repeats : {false, true}) {
    std::string csv = "id,a,b,c,y\n";
    for (int row = 0; row < 2040; ++row) {
      const int label = row < 40 ? 0 : row % 500 + 1;
      absl::StrAppend(&csv, repeats && label == 0 ? 0 : row, ",u,v,w,", label, "\n");
    }
    EXPECT_THAT(Oversample(Csv(csv), {.method = "adasyn"}, {.host_memory = 8 * kMiB}),
                IsError(StatusCode::kResourceExhausted, "needs about"));
    // SMOTE embeds one class at a time.
    EXPECT_OK(Oversample(Csv(csv), {}, {.host_memory = 8 * kMiB}));
    EXPECT_OK(Oversample(Csv(csv), {.method = "random"}, {.host_memory = 8 * kMiB}));
  }
}

TEST(Memory, SvmCountsACoefficientForEachRowAndOtherClass) {
  std::vector<int> sizes(200, 10);
  sizes[0] = 11;
  ASSERT_OK_AND_ASSIGN(const Estimate estimate,
                       EstimateOf(Cloud::Blobs(sizes, 1), {.method = "svm"}, kGiB));
  EXPECT_GT(estimate.host_memory_bytes, int64_t{sizeof(double)} * 2000 * 199);
}

TEST(Memory, CopyingAsksNothingOfADevice) {
  const Cloud cloud = Cloud::Blobs({50, 10}, 1);
  EXPECT_EQ(EstimateOf(cloud, {.method = "random"}, kGiB)->device.operations, 0);
  EXPECT_EQ(EstimateOf(cloud, {.method = "smote"}, kGiB)->device.operations, 10 * 10 * 3);
}

TEST(Plan, StopsWhenCancelled) {
  const Input input = Csv(Cloud::Blobs({200, 50}, 1).Text());
  for (const Phase phase : {Phase::kRead, Phase::kSearch}) {
    for (const std::string method : {"smote", "adasyn", "kmeans"}) {
      TestRuntime runtime;
      runtime.CancelIn(phase);
      ASSERT_OK_AND_ASSIGN(auto source, io::Source::Open(input, {}, runtime.pool()));
      EXPECT_THAT(MakePlan(source, {.method = method}, runtime),
                  IsError(StatusCode::kCancelled, ""));
    }
  }
}

}  // namespace
}  // namespace ballast::resample
