#include "core/model/train/train.h"

#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"

#include "core/io/columns/vectors.h"
#include "tests/core/model/test_models.h"
#include "tests/core/runtime/test_runtime.h"
#include "tests/core/table/test_tables.h"
#include "tests/support/status.h"

namespace ballast::model {
namespace {

using table::Role;
using table::Scaling;
using ::testing::_;
using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::IsEmpty;
using ::testing::Pair;

constexpr absl::StatusCode kInvalid = absl::StatusCode::kInvalidArgument;

std::vector<std::string> LibsvmOrder(const std::string& libsvm) {
  return TrainOn(Libsvm(libsvm), {.task = {.lenient = true}}).value().model.classes.values();
}

// The classes of a model of so many rows with each label, in that order.
std::vector<std::string> ClassOrder(const std::vector<std::pair<std::string, int>>& classes,
                                    const std::string& positive = "") {
  std::string text = "x,y\n";
  for (const auto& [label, rows] : classes) {
    for (int i = 0; i < rows; ++i) absl::StrAppend(&text, i * 0.5, ",", label, "\n");
  }
  return TrainOn(Csv(text), {.columns = {.positive = positive}}).value().model.classes.values();
}

TEST(Train, ReportsWhatItMadeOfAMixedTable) {
  TestRuntime runtime;
  ASSERT_OK_AND_ASSIGN(const TrainResult result,
                       Train(*Csv(kMixedTable), {.columns = {.label = "answer"}}, runtime));
  EXPECT_THAT(result.roles, ElementsAre(Role::kIdentifier, Role::kNumeric, Role::kCategorical,
                                        Role::kLabel, Role::kNumeric));
  EXPECT_THAT(result.classes,
              ElementsAre(FieldsAre("maybe", 2, 0, 0, 1, 2), FieldsAre("no", 2, 0, 0, 1, 2),
                          FieldsAre("yes", 2, 0, 0, 1, 2)));
  EXPECT_EQ(result.scaling, Scaling::kStandard);
  EXPECT_EQ(result.features, 6);
  EXPECT_THAT(result.cells, ElementsAre(Pair(1, FieldsAre("size", 1, 0))));
  EXPECT_THAT(runtime.warnings(), IsEmpty());
  // Row 5: green, a missing size, the median size, which is also the mean, and the mean weight.
  EXPECT_THAT(table::GridOf(result.model.support_vectors.view())[0], ElementsAre(0, 0, 1, 1, 0, 0));
}

TEST(Train, LeavesLibsvmRowsAloneAndTakesGammaFromTheLargestIndex) {
  ASSERT_OK_AND_ASSIGN(const TrainResult result, TrainOn(Libsvm("1 0:7 4:30\n-1 2:10\n")));
  EXPECT_EQ(result.scaling, Scaling::kNone);
  EXPECT_EQ(result.model.machine.kernel.gamma, 0.25);
  EXPECT_EQ(table::GridOf(result.model.support_vectors.view()),
            (table::Grid{{7, 0, 0, 0, 30}, {0, 0, 10, 0, 0}}));
}

TEST(Train, ReadsEveryLibsvmOddity) {
  ASSERT_OK_AND_ASSIGN(const TrainResult result,
                       TrainOn(Libsvm("# comment\r\n+1 qid:7 1:2 # more\r\n\r\n-1\r\n")));
  EXPECT_EQ(table::GridOf(result.model.support_vectors.view()), (table::Grid{{0, 2}, {0, 0}}));
}

TEST(Train, PutsThePositiveClassFirstWhateverTheOrderOfTheRows) {
  struct Case {
    std::pair<std::string, int> positive;
    std::pair<std::string, int> negative;
  };
  for (const auto& [positive, negative] :
       {Case{{"leave", 2}, {"stay", 8}}, Case{{"0", 3}, {"1", 7}}, Case{{"1", 11}, {"0", 9}},
        Case{{"1", 5}, {"-1", 5}}, Case{{"10", 5}, {"9", 5}}, Case{{"Yes", 6}, {"no", 5}},
        Case{{"fraud", 5}, {"genuine", 5}}, Case{{"defect", 5}, {"ok", 5}}}) {
    EXPECT_THAT(ClassOrder({positive, negative}), ElementsAre(positive.first, negative.first));
    EXPECT_THAT(ClassOrder({negative, positive}), ElementsAre(positive.first, negative.first));
  }
  EXPECT_THAT(ClassOrder({{"leave", 2}, {"stay", 8}}, "stay"), ElementsAre("stay", "leave"));
  EXPECT_THAT(ClassOrder({{"10", 2}, {"-1", 2}, {"9", 2}}), ElementsAre("-1", "9", "10"));
  EXPECT_THAT(TrainOn(Csv(kMixedTable), {.columns = {.label = "answer", .positive = "yes"}}),
              IsError(kInvalid, "this one has 3"));
}

TEST(Train, OrdersClassesAsLibsvmDoesIfLenient) {
  EXPECT_THAT(LibsvmOrder("-1 1:1\n+1 1:2\n"), ElementsAre("1", "-1"));
  EXPECT_THAT(LibsvmOrder("0 1:1\n1 1:2\n"), ElementsAre("0", "1"));
  EXPECT_THAT(LibsvmOrder("-1 1:1\n1 1:2\n0 1:3\n"), ElementsAre("-1", "1", "0"));
  EXPECT_THAT(LibsvmOrder("0.2 1:1\n0.7 1:2\n1.5 1:3\n"), ElementsAre("0.2", "0.7", "1.5"));
}

TEST(Train, KeepsLargeValuesApart) {
  const SourcePointer source = Libsvm("1 1:100000\n-1 1:100001\n");
  ASSERT_OK_AND_ASSIGN(const TrainResult result, TrainOn(source));
  EXPECT_NEAR(result.objective, -1.367879, 1e-6);
  EXPECT_THAT(Labels(PredictOn(result.model, source).value()), ElementsAre("1", "-1"));
}

TEST(Train, NeedsMemoryOnlyForTheNonZeros) {
  const SourcePointer source = Libsvm("1 2000000000:1\n-1 1:1\n");
  for (const Scaling scaling : {Scaling::kNone, Scaling::kStandard}) {
    ASSERT_OK_AND_ASSIGN(const TrainResult result, TrainOn(source, {.columns = {.scaling = scaling},
                                                                    .machine = {.gamma = 1}}));
    EXPECT_EQ(result.features, 2'000'000'000);
    EXPECT_THAT(Labels(PredictOn(result.model, source).value()), ElementsAre("1", "-1"));
  }
}

TEST(Train, ScalesVectorsUnlessMostAreSparse) {
  for (const auto& [sparse, scaling] :
       {std::pair(1, Scaling::kStandard), std::pair(3, Scaling::kNone),
        std::pair(4, Scaling::kNone)}) {
    const std::string vectors = table::JsonOf(4, [&](int i) {
      return absl::StrCat(i < sparse ? "[0, 1, [0], [" : "[1, null, null, [", i + 1, "]]");
    });
    const auto source =
        table::SourceOf({{"v", io::VectorType(), vectors}, {"y", arrow::int64(), "[0, 0, 1, 1]"}});
    EXPECT_EQ(TrainOn(source).value().scaling, scaling);
  }
}

TEST(Train, TakesAnIdentifierForAFeatureIfTold) {
  ASSERT_OK_AND_ASSIGN(
      const TrainResult result,
      TrainOn(Csv(kMixedTable), {.columns = {.label = "answer", .numeric = {"id"}}}));
  EXPECT_EQ(result.roles.front(), Role::kNumeric);
}

TEST(Train, EncodesManyCategoriesSparsely) {
  std::string text = "town,x,y\n";
  for (int i = 0; i < 400; ++i) absl::StrAppend(&text, "t", i % 100, ",", i % 7, ",", i % 2, "\n");
  ASSERT_OK_AND_ASSIGN(
      const TrainResult result,
      TrainOn(Csv(text), {.task = {.kernel = svm::KernelKind::kLinear}, .machine = {.c = 10}}));
  EXPECT_TRUE(result.model.support_vectors.view().sparse());
  EXPECT_EQ(PredictOn(result.model, Csv(text)).value().scores.confusion->correct(), 400);
}

TEST(Train, WeighsClassesByName) {
  const SourcePointer source = Libsvm("0\n0 1:1 2:1\n1 1:2 2:2\n1 1:3 2:3\n2 1:4 2:4\n2 1:5 2:5\n");
  ASSERT_OK_AND_ASSIGN(
      const TrainResult result,
      TrainOn(source, {.balance = {.class_weights = {{"0.0", 0.1}, {"+1", 10}, {"2", 0.5}}},
                       .machine = {.gamma = 0.171428571}}));
  EXPECT_THAT(result.model.machine.rho,
              ElementsAre(DoubleNear(0.896348, 2e-3), DoubleNear(0.831735, 2e-3),
                          DoubleNear(-0.481742, 2e-3)));
  EXPECT_THAT(Labels(PredictOn(result.model, source).value()),
              ElementsAre("1", "1", "1", "1", "1", "2"));
  EXPECT_THAT(TrainOn(source, {.balance = {.class_weights = {{"3", 1}}}}),
              IsError(kInvalid, "'0', '1', '2'"));
  EXPECT_THAT(TrainOn(source, {.balance = {.class_weights = {{"1", 1}, {"+1", 2}}}}),
              IsError(kInvalid, "two weights"));
}

TEST(Train, BalancesClasses) {
  const auto result = TrainOn(Libsvm("-1 1:1\n-1 1:2\n-1 1:3\n-1 1:4\n1 1:5\n"),
                              {.balance = {.balanced = true, .class_weights = {{"1", 2}}}});
  EXPECT_THAT(result.value().classes,
              ElementsAre(FieldsAre("1", 1, 0, 0, 5, _), FieldsAre("-1", 4, 0, 0, 0.625, _)));
}

TEST(Train, CountsAWeightLikeRepeatedRowsAndLeavesOutTheRest) {
  TrainOptions options = {.columns = {.scaling = Scaling::kNone},
                          .machine = {.gamma = 1, .tolerance = 1e-6}};
  const auto repeated = TrainOn(Csv("x,y\n0,a\n0,a\n0,a\n1,b\n2,a\n3,b\n3,b\n"), options);
  options.columns.weight = "w";
  TestRuntime runtime;
  ASSERT_OK_AND_ASSIGN(
      const TrainResult weighted,
      Train(*Csv("x,w,y\n7,0,c\n0,3,a\n1,1,b\n9,,\n2,1,a\n3,2,b\n"), options, runtime));
  EXPECT_NEAR(weighted.objective, repeated.value().objective, 1e-5);
  EXPECT_EQ(weighted.rows, 4);
  EXPECT_THAT(weighted.model.classes.values(), ElementsAre("b", "a"));
  EXPECT_EQ(weighted.unlabelled, 1);
  EXPECT_THAT(TrainOn(Csv("x,w,y\n0,1,a\n1,-1,b\n"), options),
              IsError(kInvalid, "row 2, column 'w': the weight"));
}

TEST(Train, SaysWhatIsWrongWithATable) {
  EXPECT_THAT(TrainOn(Csv("x,y\n")), IsError(kInvalid, "no rows"));
  EXPECT_THAT(TrainOn(Csv("x,y\n1,a\n2,a\n")), IsError(kInvalid, "only one class, 'a'"));
  EXPECT_THAT(TrainOn(Csv("x,y\n1,\n2,\n")), IsError(kInvalid, "0 classes"));
  EXPECT_THAT(TrainOn(Csv("id,y\n1,a\n2,b\n")), IsError(kInvalid, "no column is left"));
  EXPECT_THAT(TrainOn(Csv(kMixedTable), {.columns = {.label = "z"}}),
              IsError(kInvalid, "'id', 'size'"));
}

TEST(Train, RefusesBadOptionsWithoutData) {
  EXPECT_OK(Validate(TrainOptions{}));
  for (const TrainOptions& options :
       {TrainOptions{.machine = {.c = 0}}, TrainOptions{.machine = {.gamma = -1}},
        TrainOptions{.machine = {.tolerance = std::nan("")}},
        TrainOptions{.balance = {.class_weights = {{"a", 0}}}}}) {
    EXPECT_THAT(Validate(options), IsError(kInvalid, "must be"));
  }
}

TEST(Train, StopsWhenCancelledOrOutOfMemory) {
  for (const Phase phase : {Phase::kRead, Phase::kSolve}) {
    TestRuntime runtime;
    runtime.CancelIn(phase);
    EXPECT_THAT(Train(*Csv(kMixedTable), {}, runtime), IsError(absl::StatusCode::kCancelled, ""));
  }
  TestRuntime small({.host_memory = 64});
  EXPECT_THAT(Train(*Csv(kMixedTable), {}, small),
              IsError(absl::StatusCode::kResourceExhausted, "memory"));
  const std::string bits = table::JsonOf(1000, [](int i) { return i % 2 ? "true" : "false"; });
  TestRuntime modest({.host_memory = 4 * kKiB});
  EXPECT_THAT(
      Train(*table::SourceOf({{"x", arrow::boolean(), bits}, {"y", arrow::boolean(), bits}}), {},
            modest),
      IsError(absl::StatusCode::kResourceExhausted, "the features of 1000 rows"));
}

}  // namespace
}  // namespace ballast::model
