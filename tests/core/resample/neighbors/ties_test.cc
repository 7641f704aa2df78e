// Rows that are equally near favour no class, whatever the order of the file.

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "arrow/record_batch.h"

#include "tests/core/resample/harness.h"
#include "tests/kernels/devices.h"

namespace ballast::resample {
namespace {

using testing::ElementsAre;
using testing::Key;
using testing::Pair;

// So many rows of classes 0 and 1 at one point.
struct Pile {
  int x;
  int sizes[2];
};

// Sorted by class.
Input Sorted(const std::vector<Pile>& piles, int first_class) {
  std::string text = "x,label\n";
  for (const int label : {first_class, 1 - first_class}) {
    for (const Pile& pile : piles) {
      for (int i = 0; i < pile.sizes[label]; ++i) absl::StrAppend(&text, pile.x, ",", label, "\n");
    }
  }
  return Csv(text);
}

std::map<double, int> ClassSizes(const Input& input, const Options& options) {
  return Histogram(Numbers(Oversample(input, options).value().rows, "label"));
}

// How often a row at each point is a base.
std::map<double, int> UsesByPoint(const Input& input, Options options) {
  options.lineage = true;
  const Outcome outcome = Oversample(input, options).value();
  const std::vector<double> x = Numbers(outcome.rows, "x");
  std::map<double, int> uses;
  for (const Origin& origin : outcome.Lineage()) ++uses[x[origin.base]];
  return uses;
}

TEST(Ties, CleaningTakesFromEachClassOfCopiesItsExpectedNumber) {
  for (const int first_class : {0, 1}) {
    const Input input = Sorted({{0, {80, 20}}, {1, {10, 30}}}, first_class);
    // 80 * C(79, 3) / C(99, 3) + 10 * C(9, 3) / C(39, 3) are 40 + 0, and likewise 0 + 12.
    EXPECT_THAT(ClassSizes(input, {.ratio = 0.01, .clean = Cleaning::kEnn}),
                ElementsAre(Pair(0, 40), Pair(1, 12)));
    // 80 * 20 / 99 + 10 * 30 / 39 are 16 + 8 links.
    EXPECT_THAT(ClassSizes(input, {.ratio = 0.01, .clean = Cleaning::kTomek}),
                ElementsAre(Pair(0, 90 - 24), Pair(1, 50 - 24)));
  }
}

TEST(Ties, CanGoToTheEarlierRow) {
  const Options options = {.ratio = 0.01,
                           .clean = Cleaning::kEnn,
                           .ties = Ties::kFirst,
                           .fields = {{"allow_empty_class", 1}}};
  EXPECT_THAT(ClassSizes(Sorted({{0, {80, 20}}}, 0), options), ElementsAre(Pair(0, 80)));
  EXPECT_THAT(ClassSizes(Sorted({{0, {80, 20}}}, 1), options), ElementsAre(Pair(1, 20)));
}

TEST(Ties, ARowWithManyCopiesIsJudgedByAllOfThem) {
  for (const int first_class : {0, 1}) {
    // Class 1 is safe, in danger and noise. 20 * 10 / 29, 20 * 130 / 149 and 1 are ADASYN's
    // weights.
    const Input input = Sorted({{0, {10, 20}}, {1, {130, 20}}, {2, {154, 1}}}, first_class);
    EXPECT_THAT(UsesByPoint(input, {.method = "adasyn"}),
                ElementsAre(Pair(0, 69), Pair(1, 174), Pair(2, 10)));
    for (const std::string method : {"borderline1", "borderline2"}) {
      EXPECT_THAT(UsesByPoint(input, {.method = method}), ElementsAre(Key(1)));
    }
    EXPECT_THAT(UsesByPoint(input, {.method = "svm"}), ElementsAre(Key(0), Key(1)));
  }
}

// Each of 400 lone rows of class 1 is as near to a row of class 0 as to one of its own.
TEST(Ties, BetweenDistinctRowsGoEachWayHalfTheTime) {
  std::vector<Pile> piles;
  for (int x = 0; x < 4000; x += 10) {
    piles.insert(piles.end(), {{x, {1, 0}}, {x + 1, {0, 1}}, {x + 2, {0, 1}}});
  }
  for (const int first_class : {0, 1}) {
    const Input input = Sorted(piles, first_class);
    const Options adasyn = {
        .method = "adasyn", .counts = {{"1", 2000}}, .k = 1, .scale = kUnscaled};
    EXPECT_NEAR(UsesByPoint(input, adasyn).size(), 200, 40);
    const Options tomek = {.ratio = 0.01, .clean = Cleaning::kTomek, .scale = kUnscaled};
    EXPECT_NEAR(ClassSizes(input, tomek)[0], 200, 40);
  }
}

using SameTies = DeviceTest;

TEST_P(SameTies, ForAnyDeviceThreadsMemoryAndBatches) {
  Cloud cloud = Cloud::Blobs({4000, 200}, 0.5);
  for (std::vector<double>& point : cloud.points) {
    for (double& value : point) value = std::round(2 * value);
  }
  const Batch rows = Oversample(Csv(cloud.Text()), {.ratio = 1e-9}).value().rows;
  for (Options options :
       {Options{.method = "adasyn"}, {.method = "borderline2"}, {.clean = Cleaning::kEnn}}) {
    options.lineage = true;
    const int64_t memory = options.clean == Cleaning::kNone ? 512 * kKiB : 8 * kMiB;
    ASSERT_OK_AND_ASSIGN(const Outcome plain,
                         Oversample(Arrow(rows, 5000), options, {.threads = 1}));
    ASSERT_OK_AND_ASSIGN(
        const Outcome cut,
        Oversample(Arrow(rows, 37), options,
                   {.backend = GetParam().backend, .threads = 3, .host_memory = memory}));
    EXPECT_TRUE(cut.rows->Equals(*plain.rows)) << options.method;
  }
}

INSTANTIATE_FOR_EACH_BACKEND(SameTies);

}  // namespace
}  // namespace ballast::resample
