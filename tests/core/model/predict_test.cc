#include "core/model/predict/predict.h"

#include <cmath>

#include "absl/strings/str_cat.h"
#include "arrow/array/array_base.h"
#include "arrow/table.h"

#include "core/model/formats/ballast/model_file.h"
#include "tests/core/model/test_models.h"
#include "tests/core/runtime/test_runtime.h"
#include "tests/core/table/test_tables.h"
#include "tests/support/status.h"

namespace ballast::model {
namespace {

using ::testing::_;
using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Pair;
using ::testing::UnorderedElementsAre;

constexpr absl::StatusCode kInvalid = absl::StatusCode::kInvalidArgument;

TEST(Predict, FindsColumnsByNameOrWithoutAHeaderByPosition) {
  const Model model = MixedModel();
  ASSERT_OK_AND_ASSIGN(
      const PredictResult named,
      PredictOn(model, Csv("weight,extra,colour,size\n10,x,red,9\n11,x,blue,2\n")));
  EXPECT_THAT(Labels(named), ElementsAre("yes", "no"));
  EXPECT_THAT(named.scores.predicted, ElementsAre(0, 1, 1));
  EXPECT_FALSE(named.scores.confusion.has_value());
  EXPECT_THAT(named.table->ColumnNames(),
              ElementsAre("prediction", "decision_maybe_vs_no", "decision_maybe_vs_yes",
                          "decision_no_vs_yes"));
  for (const char* text : {"7,9,red,10\n8,2,blue,11\n", "7,9,red,no,10\n8,2,blue,no,11\n"}) {
    EXPECT_EQ(Decisions(PredictOn(model, Csv(text)).value()), Decisions(named)) << text;
  }
}

TEST(Predict, TakesAnyNamesForAModelWithoutAHeader) {
  const Model model = TrainOn(Csv("1,5,0\n2,5,0\n8,5,1\n9,5,1\n")).value().model;
  EXPECT_THAT(Labels(PredictOn(model, Csv("a,b\n9,5\n1,5\n")).value()), ElementsAre("1", "0"));
}

TEST(Predict, SaysWhichColumnsDoNotFit) {
  const Model model = MixedModel();
  EXPECT_THAT(PredictOn(model, Csv("size,color\n1,red\n")),
              IsError(kInvalid, "2 columns that the model needs: 'weight', 'colour'"));
  EXPECT_THAT(PredictOn(model, Csv("1,2\n3,4\n")), IsError(kInvalid, "needs 5, or 4 without"));
  EXPECT_THAT(PredictOn(model, Csv("size,colour,weight\n1,red,10\nbig,red,10\n")),
              IsError(kInvalid, "row 2, column 'size': 'big' is not a number"));
  const Model sparse = TrainOn(Libsvm("1 1:1\n-1 1:2\n")).value().model;
  EXPECT_THAT(PredictOn(sparse, Csv("1,2\n3,4\n")), IsError(kInvalid, "trained on vectors"));
}

TEST(Predict, CountsHitsAndMissesWhereThereAreLabels) {
  TestRuntime runtime;
  const SourcePointer source =
      Csv("size,colour,weight,answer\n"
          "9,red,10,yes\n9,red,10,no\n2,blue,11,no\n2,blue,11,\n2,blue,11,never\n");
  ASSERT_OK_AND_ASSIGN(const PredictResult result, Predict(MixedModel(), *source, {}, runtime));
  EXPECT_EQ(result.table->num_columns(), 1);
  ASSERT_TRUE(result.scores.confusion.has_value());
  EXPECT_THAT(result.scores.confusion->counts,
              ElementsAre(ElementsAre(0, 0, 0), ElementsAre(0, 1, 1), ElementsAre(0, 0, 1)));
  EXPECT_EQ(result.scores.confusion->rows(), 4);
  EXPECT_EQ(result.scores.confusion->correct(), 2);
  EXPECT_THAT(runtime.warnings(), ElementsAre(HasSubstr("1 row as wrong, because")));
}

TEST(Predict, UsesTheTrainingMedianAndNoUnseenCategory) {
  TestRuntime runtime;
  const SourcePointer source = Csv("size,colour,weight\n5,pink,\n5,,11\n");
  ASSERT_OK_AND_ASSIGN(const PredictResult result,
                       Predict(MixedModel(), *source, {.decision_values = true}, runtime));
  EXPECT_EQ(Decisions(result, 1)[0], Decisions(result, 1)[1]);
  EXPECT_THAT(result.cells, UnorderedElementsAre(Pair(_, FieldsAre("weight", 1, 0)),
                                                 Pair(_, FieldsAre("colour", 1, 1))));
  EXPECT_THAT(runtime.warnings(), IsEmpty());
}

TEST(Predict, TakesLibsvmRowsOfAnyWidth) {
  // Both coefficients are at their bound of 1, and rho is 0.
  const Model model = TrainOn(Libsvm("1 1:1\n-1 3:1\n"), {.machine = {.gamma = 1}}).value().model;
  const double decision = 1 - std::exp(-2);
  EXPECT_THAT(Decisions(PredictOn(model, Libsvm("1 1:1\n")).value()),
              ElementsAre(DoubleNear(decision, 1e-6)));
  EXPECT_THAT(Decisions(PredictOn(model, Libsvm("1 1:1 9:1\n")).value()),
              ElementsAre(DoubleNear(decision * std::exp(-1), 1e-6)));
}

TEST(Predict, GivesLabelsTheirTrainingTypeThroughTheModelFile) {
  const std::vector<table::TestColumn> labels = {
      {"y", arrow::boolean(), "[false, true]"},
      {"y", arrow::int8(), "[-128, 127]"},
      {"y", arrow::uint64(), "[18446744073709551615, 18446744073709551614]"},
      {"y", arrow::float32(), "[0.1, 1e30]"},
      {"y", arrow::float64(), "[0.30000000000000004, 0.3]"},
      {"y", arrow::decimal128(12, 8), R"(["0.00000001", "2.50000000"])"},
      {"y", arrow::binary(), R"(["a", "b"])"},
      {"y", arrow::utf8(), R"([" 1.0", "größer"])"}};
  for (const table::TestColumn& label : labels) {
    SCOPED_TRACE(label.json);
    const SourcePointer source = table::SourceOf({{"x", arrow::int8(), "[1, 2]"}, label});
    ASSERT_OK_AND_ASSIGN(const TrainResult trained, TrainOn(source));
    ASSERT_OK_AND_ASSIGN(const Model model, ParseModel(SerializeModel(trained.model).value()));
    ASSERT_OK_AND_ASSIGN(const PredictResult result, PredictOn(model, source));
    EXPECT_TRUE(result.table->column(0)->chunk(0)->Equals(table::ArrayOf(label.type, label.json)));
    EXPECT_EQ(result.scores.confusion->correct(), 2);
  }
}

TEST(Predict, GivesWholeLibsvmLabelsAsIntegers) {
  EXPECT_EQ(TrainOn(Libsvm("+1 1:1\n-1.0 1:2\n")).value().model.label_type, arrow::int64());
  EXPECT_EQ(TrainOn(Libsvm("1 1:1\n1.5 1:2\n")).value().model.label_type, arrow::float64());
}

TEST(Predict, GivesTheSameInManyBlocks) {
  constexpr int kRows = 500;
  const std::string text = kMixedTable;
  const std::string header = text.substr(0, text.find('\n') + 1);
  std::vector<io::Part> parts;
  parts.reserve(kRows);
  for (int i = 0; i < kRows; ++i) {
    parts.push_back(
        io::Part::Bytes(absl::StrCat(header, i, ",", i * 0.02, ",red,yes,11\n"), "t.csv"));
  }
  ASSERT_OK_AND_ASSIGN(const SourcePointer source, io::Source::Open(parts, {}, table::TestPool()));
  const Model model = MixedModel();
  ASSERT_OK_AND_ASSIGN(const PredictResult whole, PredictOn(model, source));
  TestRuntime small({.host_memory = 20 * kKiB});
  ASSERT_OK_AND_ASSIGN(const PredictResult cut, Predict(model, *source, {}, small));
  EXPECT_GT(cut.table->column(0)->num_chunks(), 1);
  EXPECT_EQ(Labels(cut), Labels(whole));
  EXPECT_EQ(cut.scores.confusion->counts, whole.scores.confusion->counts);
  EXPECT_THAT(Predict(model, *source, {.decision_values = true}, small),
              IsError(absl::StatusCode::kResourceExhausted, "fewer rows"));
}

TEST(Predict, GivesNoRowsForNone) {
  ASSERT_OK_AND_ASSIGN(const PredictResult result,
                       PredictOn(MixedModel(), Csv("size,colour,weight\n")));
  EXPECT_EQ(result.table->num_rows(), 0);
}

TEST(Predict, StopsWhenCancelled) {
  const Model model = MixedModel();
  for (const Phase phase : {Phase::kRead, Phase::kPredict}) {
    TestRuntime runtime;
    runtime.CancelIn(phase);
    EXPECT_THAT(Predict(model, *Csv(kMixedTable), {}, runtime),
                IsError(absl::StatusCode::kCancelled, ""));
  }
}

}  // namespace
}  // namespace ballast::model
