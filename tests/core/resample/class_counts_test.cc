// How many rows each class gets, from which bases, and what is refused.

#include <cmath>
#include <limits>

#include "absl/strings/str_cat.h"

#include "tests/core/resample/harness.h"

namespace ballast::resample {
namespace {

using absl::StatusCode;
using testing::AllOf;
using testing::AnyOf;
using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;
using testing::SizeIs;

Input Classes(const std::vector<int>& sizes) { return Csv(Cloud::Blobs(sizes, 1).Text()); }

const ClassSummary& ClassOf(const Outcome& outcome, const std::string& label) {
  return *std::ranges::find(outcome.summary().classes, label, &ClassSummary::label);
}

TEST(Counts, ARatioIsRoundedToTheNearestRow) {
  for (const auto& [ratio, added] : {std::pair{0.29, 1}, {0.28, 0}, {0.1, 0}, {1.5, 122}}) {
    ASSERT_OK_AND_ASSIGN(const Outcome outcome, Oversample(Classes({100, 28}), {.ratio = ratio}));
    EXPECT_THAT(Histogram(Texts(outcome.rows, "label")),
                ElementsAre(Pair("0", 100), Pair("1", 28 + added)));
    EXPECT_EQ(outcome.summary().rows_added, added);
    EXPECT_THAT(outcome.warnings(), IsEmpty());
  }
}

TEST(Counts, NewRowsFollowTheOriginalsByClassInOrderOfAppearance) {
  ASSERT_OK_AND_ASSIGN(const Outcome outcome,
                       Oversample(Csv("x,y\n1,c\n2,b\n3,a\n4,b\n5,c\n6,b\n7,a\n8,b\n")));
  EXPECT_THAT(Texts(outcome.rows, "y"),
              ElementsAre("c", "b", "a", "b", "c", "b", "a", "b", "c", "c", "a", "a"));
}

TEST(Counts, ACountIsAFinalSizeAndRemovesNothing) {
  ASSERT_OK_AND_ASSIGN(const Outcome outcome,
                       Oversample(Classes({40, 20, 10}), {.counts = {{"0", 45}, {"1", 15}}}));
  EXPECT_THAT(Histogram(Texts(outcome.rows, "label")),
              ElementsAre(Pair("0", 45), Pair("1", 20), Pair("2", 10)));
  EXPECT_THAT(outcome.warnings(), ElementsAre(HasSubstr("class '1' already has 20 rows")));
  EXPECT_EQ(ClassOf(outcome, "0").method, "smote");
  EXPECT_EQ(ClassOf(outcome, "1").method, "");
}

TEST(Counts, AClassAloneGetsTheRowsThatItGetsAmongTheOthers) {
  const Cloud all = Cloud::Blobs({60, 20}, 1);
  Cloud alone;
  for (const int64_t row : all.RowsOf(1)) alone.Add(all.points[row], 1);
  for (const std::string method : {"smote", "random"}) {
    const Options options = {
        .method = method, .counts = {{"1", 67}}, .scale = table::Scaling::kStandard};
    ASSERT_OK_AND_ASSIGN(const Outcome among, Oversample(Csv(all.Text()), options));
    ASSERT_OK_AND_ASSIGN(const Outcome apart, Oversample(Csv(alone.Text()), options));
    EXPECT_THAT(Numbers(apart.new_rows, "x1"), AllOf(SizeIs(47), Numbers(among.new_rows, "x1")));
  }
}

TEST(Counts, BasesAreUsedEvenly) {
  for (const std::string method : {"smote", "random"}) {
    ASSERT_OK_AND_ASSIGN(const Outcome outcome,
                         Oversample(Classes({45, 10}), {.method = method, .lineage = true}));
    EXPECT_THAT(outcome.BaseUses(), AllOf(SizeIs(10), Each(Pair(testing::_, AnyOf(3, 4)))));
  }
  ASSERT_OK_AND_ASSIGN(const Outcome few, Oversample(Classes({45, 38}), {.lineage = true}));
  EXPECT_THAT(few.BaseUses(), SizeIs(7));
}

TEST(Counts, ASmallClassShrinksKAndALoneRowIsCopied) {
  const Cloud cloud = Cloud::Blobs({30, 5, 1}, 1);
  ASSERT_OK_AND_ASSIGN(const Outcome outcome, Oversample(Csv(cloud.Text()), {.lineage = true}));
  EXPECT_EQ(ClassOf(outcome, "1").k, 4);
  EXPECT_EQ(ClassOf(outcome, "2").k, 0);
  EXPECT_THAT(outcome.warnings(), Contains(HasSubstr("class '1' has only 5 rows, so k is 4")));
  EXPECT_THAT(outcome.warnings(), Contains(HasSubstr("class '2' has only 1 row")));
  EXPECT_THAT(Histogram(Numbers(outcome.rows, "x0")),
              Contains(Pair(cloud.points[cloud.RowsOf(2)[0]][0], 30)));
  ExpectOnSegments(outcome, cloud);
}

TEST(Counts, UnlabelledRowsPassThrough) {
  const std::string text = "x,y\n1.5,a\n2.5,\n3.5,a\n4.5,b\n5.5,a\n";
  for (const std::string method : {"smote", "adasyn", "svm", "kmeans"}) {
    ASSERT_OK_AND_ASSIGN(const Outcome outcome, Oversample(Csv(text), {.method = method}));
    EXPECT_EQ(outcome.Write("out.csv"), text + "4.5,b\n4.5,b\n");
    EXPECT_EQ(outcome.summary().rows_unlabelled, 1);
    EXPECT_THAT(outcome.warnings(), testing::Not(Contains(HasSubstr("no label"))));
  }
}

TEST(Label, TheSummarySaysWhichAndWhy) {
  const auto choice = [](const Input& input, const std::string& label) {
    const Outcome outcome = Oversample(input, {.label = label}).value();
    return std::pair(outcome.summary().label, outcome.summary().label_reason);
  };
  const std::string rows = "1,2,3\n2,1,4\n";
  EXPECT_THAT(choice(Csv("a,Class,c\n" + rows), "1"), Pair("a", LabelReason::kRequested));
  EXPECT_THAT(choice(Csv("a,Class,c\n" + rows), ""), Pair("Class", LabelReason::kName));
  EXPECT_THAT(choice(Csv("a,b,c\n" + rows), ""), Pair("c", LabelReason::kLast));
  EXPECT_THAT(choice(Libsvm("1 1:2\n2 1:3\n"), ""), Pair("label", LabelReason::kFormat));
}

TEST(Refusals, OfOptions) {
  const std::vector<std::pair<Options, std::string>> cases = {
      {{.ratio = 0}, "ratio must be"},
      {{.ratio = std::nan("")}, "ratio must be"},
      {{.ratio = 1e300}, "asks for more than"},
      {{.ratio = 1, .counts = {{"1", 9}}}, "not both"},
      {{.counts = {{"1", -1}}}, "count of class '1'"},
      {{.counts = {{"1", 9}, {"1.0", 8}}}, "two counts"},
      {{.counts = {{"7", 9}}}, "no class is called"},
      {{.k = 0}, "k must be from 1"},
      {{.k = kMaxNeighbors + 1}, "k must be from 1"},
      {{.fields = {{"m", 0}}}, "`m` must be from 1"},
      {{.fields = {{"shrinkage", 1}}}, "for the random method"},
      {{.method = "random", .fields = {{"shrinkage", -1}}}, "`shrinkage` must be"},
      {{.method = "adasyn", .fields = {{"m", 3}}}, "borderline2 or svm method, not for adasyn"},
      {{.fields = {{"clusters", 3}}}, "`clusters` is for the kmeans method"},
      {{.fields = {{"cluster_balance", 0.1}}}, "`cluster_balance` is for the kmeans method"},
      {{.fields = {{"density_exponent", 1}}}, "`density_exponent` is for the kmeans method"},
      {{.fields = {{"clusters", 0}}}, "`clusters` must be"},
      {{.fields = {{"cluster_balance", std::nan("")}}}, "`cluster_balance` must be"},
      {{.fields = {{"density_exponent", std::numeric_limits<double>::infinity()}}},
       "`density_exponent` must be"},
  };
  for (const auto& [options, message] : cases) {
    EXPECT_THAT(Oversample(Classes({8, 4}), options),
                IsError(StatusCode::kInvalidArgument, message));
  }
}

TEST(Refusals, OfTables) {
  const auto refused = [](const std::string& text) {
    return IsError(StatusCode::kInvalidArgument, text);
  };
  EXPECT_THAT(Oversample(Csv("x,y\n1,a\n2,a\n")), refused("only one class, 'a'"));
  EXPECT_THAT(Oversample(Csv("x,y\n1,\n2,\n")), refused("empty in every row"));
  EXPECT_THAT(Oversample(Csv("x,y\n")), refused("no rows"));
  EXPECT_THAT(Oversample(Csv("x,y\n1,a\n2,a\ninf,b\n")), refused("row 3, column 'x'"));
  EXPECT_THAT(Oversample(Csv("ballast_base,y\n1,a\n2,b\n"), {.lineage = true}),
              refused("already has a column 'ballast_base'"));
  EXPECT_THAT(Oversample(Csv("x,y\n1,a\n2,b\n"), {.clean = Cleaning::kEnn, .carry = {"x"}}),
              refused("no column is a feature"));
}

}  // namespace
}  // namespace ballast::resample
