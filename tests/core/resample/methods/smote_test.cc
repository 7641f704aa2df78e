// Which rows are neighbours, and where new rows lie.

#include <cmath>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "arrow/type.h"

#include "core/io/columns/vectors.h"
#include "tests/core/resample/harness.h"

namespace ballast::resample {
namespace {

using testing::Contains;
using testing::DoubleNear;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

// The neighbour of each row of class "a", of which there are at most 20, with k = 1.
std::vector<int64_t> NearestByRow(const Input& input, Options options = {}) {
  options.counts = {{"a", 40}};
  options.k = 1;
  options.lineage = true;
  std::map<int64_t, int64_t> nearest;
  for (const Origin& origin : Oversample(input, options).value().Lineage()) {
    nearest[origin.base] = origin.neighbor;
  }
  std::vector<int64_t> rows;
  rows.reserve(nearest.size());
  for (const auto& [base, neighbor] : nearest) rows.push_back(neighbor);
  return rows;
}

std::vector<int64_t> NearestByRow(const std::string& csv, const Options& options = {}) {
  return NearestByRow(Csv(csv), options);
}

TEST(Smote, NewRowsLieOnSegmentsToTrueNeighbors) {
  const Cloud cloud = Cloud::Blobs({400, 150, 380, 20}, 0.5);
  for (const int k : {1, 5, 128}) {
    ASSERT_OK_AND_ASSIGN(
        const Outcome outcome,
        Oversample(Csv(cloud.Text()), {.k = k, .scale = kUnscaled, .lineage = true}));
    ExpectOnSegments(outcome, cloud);
    ExpectTrueNeighbors(outcome, cloud, k);
  }
}

TEST(Smote, StepsAndNeighborsAreDrawnUniformly) {
  const Cloud cloud = Cloud::Blobs({10, 20}, 1);
  ASSERT_OK_AND_ASSIGN(
      const Outcome outcome,
      Oversample(Csv(cloud.Text()),
                 {.counts = {{"0", 10'010}}, .scale = kUnscaled, .lineage = true}));
  std::map<int64_t, std::vector<int64_t>> nearest;
  for (const int64_t row : cloud.RowsOf(0)) nearest[row] = cloud.NearestOfItsClass(row, 5);
  std::vector<double> shares(20);  // Of each rank with each quarter of the way.
  for (const Origin& origin : outcome.Lineage()) {
    const std::vector<int64_t>& choices = nearest[origin.base];
    const int64_t rank = std::ranges::find(choices, origin.neighbor) - choices.begin();
    shares.at(4 * rank + static_cast<int>(4 * origin.step)) += 1e-4;
  }
  EXPECT_THAT(shares, Each(DoubleNear(0.05, 0.008)));
}

TEST(Smote, EqualRowsAreEachOthersNeighbors) {
  EXPECT_THAT(NearestByRow("x,y\n3,a\n3,a\n"), ElementsAre(1, 0));
}

TEST(Smote, ALargeOffsetLosesNothing) {
  std::string csv = "x,y\n";
  for (const int x : {0, 1, 3, 7, 15}) absl::StrAppend(&csv, 1'700'000'000 + x, ",a\n");
  EXPECT_THAT(NearestByRow(csv), ElementsAre(1, 0, 1, 2, 3));
}

TEST(Smote, ScalingChangesDistancesAndNotValues) {
  const std::string csv = "big,small,y\n0,0.0,a\n300,1.0,a\n500,0.0,a\n1000,1.0,a\n";
  EXPECT_THAT(NearestByRow(csv), ElementsAre(2, 3, 0, 1));
  EXPECT_THAT(NearestByRow(csv, {.scale = kUnscaled}), ElementsAre(1, 2, 1, 2));
  ASSERT_OK_AND_ASSIGN(const Outcome raw,
                       Oversample(Csv(csv), {.counts = {{"a", 9}}, .k = 1, .scale = kUnscaled}));
  EXPECT_THAT(raw.warnings(), ElementsAre(HasSubstr("column 'big' has 99% of the variance")));

  for (const table::Scaling scale : {table::Scaling::kStandard, table::Scaling::kMinMax}) {
    EXPECT_THAT(NearestByRow(csv, {.scale = scale}), ElementsAre(2, 3, 0, 1));
    ASSERT_OK_AND_ASSIGN(const Outcome scaled,
                         Oversample(Csv(csv), {.counts = {{"a", 404}}, .k = 1, .scale = scale}));
    EXPECT_NEAR(Mean(Numbers(scaled.new_rows, "big")), 450, 30);
    EXPECT_THAT(scaled.warnings(), IsEmpty());
  }
}

TEST(Scaling, ByDefaultIsStandardForColumnsAndNoneForVectors) {
  // By `big` alone the nearest rows are 1, 2, 1, 2, and with `small` beside it 2, 3, 0, 1.
  const JsonColumn big = {"big", arrow::float64(), "[0, 300, 500, 1000]"};
  const JsonColumn small = {"small", arrow::float64(), "[0, 1, 0, 1]"};
  const auto list = arrow::list(arrow::float64());
  const JsonColumn both = {"both", list, "[[0, 0], [300, 1], [500, 0], [1000, 1]]"};
  const auto nearest = [](std::vector<JsonColumn> columns) {
    columns.push_back({"y", arrow::utf8(), R"(["a", "a", "a", "a"])"});
    return NearestByRow(Arrow(MakeBatch(columns)));
  };
  EXPECT_THAT(nearest({big, small}), ElementsAre(2, 3, 0, 1));
  EXPECT_THAT(NearestByRow("0,0,a\n300,1,a\n500,0,a\n1000,1,a\n"), ElementsAre(2, 3, 0, 1));
  EXPECT_THAT(nearest({both}), ElementsAre(1, 2, 1, 2));
  EXPECT_THAT(nearest({both, {"flat", arrow::float64(), "[7, 7, 7, 7]"}}), ElementsAre(1, 2, 1, 2));
  // Neither a column nor a vector beside it decides alone.
  EXPECT_THAT(nearest({big, {"small", list, "[[0], [2], [0], [2]]"}}), ElementsAre(2, 3, 0, 1));
  EXPECT_THAT(nearest({{"big", list, "[[0], [300], [500], [1000]]"}, small}),
              ElementsAre(2, 3, 0, 1));
}

TEST(Smote, AMissingNumberCountsAsTheMedianOfTheGrowingClasses) {
  // That is 21. The mean is 38, and the median of all rows 52.
  EXPECT_THAT(NearestByRow("x,y\n,a\n0,a\n20,a\n22,a\n110,a\n80,b\n90,b\n95,b\n99,b\n"),
              ElementsAre(2, 2, 0, 0, 3));
}

TEST(Smote, ACategoryThatDiffersCostsTheSquaredMedianDeviation) {
  // The deviations are 0, about 4.2 and about 433, so the penalty is about 18.
  const auto nearest_to_first = [](double gap) {
    return NearestByRow(
        absl::StrCat("p,q,r,c,y\n1,0,0,u,a\n1,0,0,v,a\n1,", gap, ",0,u,a\n1,10.3,1000,u,a\n"),
        {.scale = kUnscaled})[0];
  };
  EXPECT_EQ(nearest_to_first(4.1), 2);
  EXPECT_EQ(nearest_to_first(4.3), 1);
}

TEST(Smote, CategoriesCountWhereNoNumberVaries) {
  EXPECT_THAT(NearestByRow("x,c,y\n1,u,a\n1,v,a\n1,u,a\n1,v,a\n"), ElementsAre(2, 3, 0, 1));
}

TEST(Smote, CategoriesCountWhereFewNumbersVary) {
  EXPECT_THAT(NearestByRow("p,q,x,c,y\n1,1,0,u,a\n1,1,1,v,a\n1,1,3,u,a\n1,1,20,v,a\n"),
              ElementsAre(2, 0, 0, 2));
}

// Two overlapping classes, with x2 in the given unit and, if `flat`, the same in all of class 1.
Cloud WithUnit(double unit, bool flat) {
  Cloud cloud = Cloud::Blobs({200, 60}, 1);
  for (size_t row = 0; row < cloud.points.size(); ++row) {
    double& x = cloud.points[row][2];
    x = unit * (flat && cloud.labels[row] == 1 ? 0.5 : x);
  }
  return cloud;
}

Input AsLibsvm(const Cloud& cloud) {
  std::string text;
  for (size_t row = 0; row < cloud.points.size(); ++row) {
    const std::vector<double>& x = cloud.points[row];
    absl::StrAppendFormat(&text, "%d 1:%.17g 2:%.17g", cloud.labels[row], x[0], x[1]);
    if (cloud.labels[row] == 0) absl::StrAppendFormat(&text, " 3:%.17g", x[2]);
    text += '\n';
  }
  return Libsvm(text);
}

TEST(Scaling, AColumnThatIsFlatInTheGrowingClassLosesItsUnitToo) {
  for (const table::Scaling scale : {table::Scaling::kStandard, table::Scaling::kMinMax}) {
    for (const bool sparse : {false, true}) {
      const auto uses = [&](double unit) {
        const Cloud cloud = WithUnit(unit, /*flat=*/true);
        const Options options = {.method = "adasyn", .scale = scale, .lineage = true};
        return Oversample(sparse ? AsLibsvm(cloud) : Csv(cloud.Text()), options).value().BaseUses();
      };
      EXPECT_EQ(uses(1024), uses(1)) << sparse;
    }
  }
}

TEST(Scaling, CleaningAloneTakesItFromAllRows) {
  const auto removed = [](bool with_stray) {
    Cloud cloud = WithUnit(1024, /*flat=*/false);
    if (with_stray) cloud.Add({4, 4, 4096}, 2);
    const Options options = {.ratio = 0.001,
                             .clean = Cleaning::kEnn,
                             .scale = table::Scaling::kStandard,
                             .fields = {{"allow_empty_class", 1}}};
    return Oversample(Csv(cloud.Text()), options).value().summary().rows_removed;
  };
  EXPECT_NEAR(removed(true), removed(false), 8);
}

TEST(Borderline2, NamesTheTableAsTheLimitOfK) {
  ASSERT_OK_AND_ASSIGN(const Outcome outcome, Oversample(Csv(Cloud::Blobs({60, 20}, 1).Text()),
                                                         {.method = "borderline2", .k = 99}));
  EXPECT_THAT(outcome.warnings(),
              ElementsAre(HasSubstr("whole table, which has only 80 rows, so k is 79")));
}

TEST(SmoteN, CategoriesAreNearIfTheirClassSharesAre) {
  // The shares of class a: u 1, v 1/4, w 1/2, t 1/5.
  std::string csv = "c,y\nu,a\nv,a\nw,a\nt,a\n";
  for (const char value : std::string("vvvwtttt")) csv += std::string{value} + ",b\n";
  EXPECT_THAT(NearestByRow(csv), ElementsAre(2, 3, 1, 1));
}

TEST(Smote, CarriedColumnsAreNoPartOfDistances) {
  const std::string csv = "x,z,y\n0,0,a\n1,500,a\n5,1,a\n";
  EXPECT_THAT(NearestByRow(csv, {.scale = kUnscaled}), ElementsAre(2, 2, 0));
  EXPECT_THAT(NearestByRow(csv, {.carry = {"z"}}), ElementsAre(1, 0, 1));
}

void ExpectNeighborsWithinGroups(int groups, const std::vector<std::string>& methods) {
  Cloud cloud = Cloud::Blobs({600, 300}, 0.7);
  for (size_t row = 0; row < cloud.points.size(); ++row) cloud.points[row][2] = row % groups * 1e-3;
  const auto group_of = [&](int64_t row) { return cloud.points[row][2]; };
  for (const std::string& method : methods) {
    SCOPED_TRACE(method);
    Options options = {.method = method, .scale = kUnscaled, .group = "x2", .lineage = true};
    if (method == "kmeans") options.fields["cluster_balance"] = 0.2;
    ASSERT_OK_AND_ASSIGN(const Outcome outcome, Oversample(Csv(cloud.Text()), options));
    ExpectOnSegments(outcome, cloud);
    for (const Origin& origin : outcome.Lineage()) {
      ASSERT_EQ(group_of(origin.neighbor), group_of(origin.base));
      if (method == "kmeans") continue;
      const auto eligible = [&](int64_t row) {
        return group_of(row) == group_of(origin.base) &&
               (cloud.labels[row] == 1 || method == "borderline2");
      };
      ASSERT_THAT(cloud.Nearest(origin.base, 5, eligible), Contains(origin.neighbor));
    }
  }
}

TEST(Groups, NeighborsNeverCrossOne) {
  ExpectNeighborsWithinGroups(3,
                              {"smote", "borderline1", "borderline2", "adasyn", "svm", "kmeans"});
  ExpectNeighborsWithinGroups(35, {"smote", "borderline1", "borderline2"});
}

TEST(Groups, ManySmallOnesGetTheNeighborsThatEachGetsAlone) {
  // Sparse rows of small integers, which tie.
  constexpr int kGroups = 40;
  constexpr int64_t kRows = 24;
  const auto table_of = [](int first, int end) {
    std::vector<std::string> vectors;
    std::vector<std::string> groups;
    std::vector<std::string> labels;
    for (int64_t row = first * kRows; row < end * kRows; ++row) {
      vectors.push_back(absl::StrCat("[0, 9, [2, 5], [", row * 7 % 5, ",", row * row % 11, "]]"));
      groups.push_back(absl::StrCat(row / kRows));
      labels.push_back(absl::StrCat(row % 3 == 0));
    }
    const auto json = [](const auto& cells) { return "[" + absl::StrJoin(cells, ",") + "]"; };
    return Arrow(MakeBatch({{"v", io::VectorType(), json(vectors)},
                            {"g", arrow::int32(), json(groups)},
                            {"y", arrow::int32(), json(labels)}}));
  };
  for (const std::string method : {"smote", "borderline2"}) {
    const auto segments = [&](int first, int end) {
      const Options options = {.method = method,
                               .ratio = 40,
                               .k = 3,
                               .group = "g",
                               .ties = Ties::kFirst,
                               .lineage = true};
      std::set<std::pair<int64_t, int64_t>> pairs;
      for (const Origin& origin : Oversample(table_of(first, end), options).value().Lineage()) {
        pairs.emplace(first * kRows + origin.base, first * kRows + origin.neighbor);
      }
      return pairs;
    };
    std::set<std::pair<int64_t, int64_t>> alone;
    for (int group = 0; group < kGroups; ++group) alone.merge(segments(group, group + 1));
    EXPECT_EQ(segments(0, kGroups), alone) << method;
  }
}

TEST(Groups, ALoneRowIsCopiedAndMissingIsAGroup) {
  const std::string csv = "x,g,y\n0,p,a\n1,q,a\n2,,a\n3,p,a\n9,,a\n";
  EXPECT_THAT(NearestByRow(csv, {.group = "g"}), ElementsAre(3, 1, 4, 0, 2));
  ASSERT_OK_AND_ASSIGN(const Outcome outcome,
                       Oversample(Csv(csv), {.counts = {{"a", 10}}, .group = "g"}));
  EXPECT_THAT(Histogram(Texts(outcome.new_rows, "g")),
              ElementsAre(Pair("null", 2), Pair("p", 2), Pair("q", 1)));
  EXPECT_THAT(outcome.warnings(), ElementsAre(HasSubstr("a lone row is copied")));
}

TEST(Smote, WithNoFeatureRowsCanOnlyBeCopied) {
  const Input input = Csv("x,y\n1,a\n2,a\n7,b\n");
  EXPECT_THAT(Oversample(input, {.carry = {"x"}}),
              IsError(absl::StatusCode::kInvalidArgument, "`method=random`"));
  ASSERT_OK_AND_ASSIGN(const Outcome outcome,
                       Oversample(input, {.method = "random", .carry = {"x"}}));
  EXPECT_THAT(Numbers(outcome.new_rows, "x"), ElementsAre(7));
}

}  // namespace
}  // namespace ballast::resample
