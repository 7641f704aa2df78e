// The methods that choose their bases, and cleaning, against their definitions.

#include <algorithm>
#include <cmath>
#include <set>

#include "arrow/record_batch.h"

#include "tests/core/resample/harness.h"

namespace ballast::resample {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

bool InDanger(const Cloud& cloud, int64_t row, int m) {
  const int other_class = cloud.OtherClassCount(row, m);
  return 2 * other_class >= m && other_class < m;
}

std::vector<int64_t> Bases(const Outcome& outcome) {
  std::vector<int64_t> bases;
  for (const auto& [base, uses] : outcome.BaseUses()) bases.push_back(base);
  return bases;
}

TEST(Borderline, StartsFromEveryRowInDangerAndNoOther) {
  const Cloud cloud = Cloud::Blobs({300, 60, 40}, 1);
  for (const std::string method : {"borderline1", "borderline2"}) {
    for (const int m : {3, 10}) {
      std::vector<int64_t> danger;
      for (int64_t row = 0; row < std::ssize(cloud.labels); ++row) {
        if (cloud.labels[row] != 0 && InDanger(cloud, row, m)) danger.push_back(row);
      }
      ASSERT_OK_AND_ASSIGN(
          const Outcome outcome,
          Oversample(
              Csv(cloud.Text()),
              {.method = method, .scale = kUnscaled, .lineage = true, .fields = {{"m", m}}}));
      EXPECT_EQ(Bases(outcome), danger);
      ExpectOnSegments(outcome, cloud);
      if (method == "borderline1") ExpectTrueNeighbors(outcome, cloud, 5);
    }
  }
}

TEST(Borderline, TheSecondKindGoesUnderHalfWayToAnotherClass) {
  const Cloud cloud = Cloud::Blobs({300, 60, 40}, 1);
  ASSERT_OK_AND_ASSIGN(const Outcome outcome,
                       Oversample(Csv(cloud.Text()),
                                  {.method = "borderline2", .scale = kUnscaled, .lineage = true}));
  double longest[2] = {};  // Toward another class, and toward its own.
  for (const Origin& origin : outcome.Lineage()) {
    ASSERT_THAT(cloud.Nearest(origin.base, 5), Contains(origin.neighbor));
    double& step = longest[cloud.labels[origin.base] == cloud.labels[origin.neighbor]];
    step = std::max(step, origin.step);
  }
  EXPECT_NEAR(longest[0], 0.49, 0.01);
  EXPECT_NEAR(longest[1], 0.98, 0.02);
  EXPECT_THAT(Histogram(Numbers(outcome.rows, "label")),
              ElementsAre(Pair(0, 300), Pair(1, 300), Pair(2, 300)));
}

TEST(Adasyn, EachRowGetsItsShareRoundedUpOrDown) {
  const Cloud cloud = Cloud::Blobs({500, 70}, 1.2);
  ASSERT_OK_AND_ASSIGN(
      const Outcome outcome,
      Oversample(Csv(cloud.Text()), {.method = "adasyn", .scale = kUnscaled, .lineage = true}));
  double total = 0;
  for (const int64_t row : cloud.RowsOf(1)) total += cloud.OtherClassCount(row, 5);
  std::map<int64_t, int> uses = outcome.BaseUses();
  for (const int64_t row : cloud.RowsOf(1)) {
    EXPECT_LT(std::abs(uses[row] - 430 * cloud.OtherClassCount(row, 5) / total), 1) << row;
  }
  ExpectOnSegments(outcome, cloud);
  ExpectTrueNeighbors(outcome, cloud, 5);
}

TEST(Fallback, WithNoEligibleBaseIsPlainSmote) {
  const Input apart = Csv(Cloud::Blobs({50, 10}, 100).Text());
  ASSERT_OK_AND_ASSIGN(const Outcome plain, Oversample(apart));
  for (const Options& options : {Options{.method = "adasyn"}, Options{.method = "borderline1"},
                                 Options{.method = "borderline2"},
                                 Options{.method = "kmeans", .fields = {{"clusters", 60}}}}) {
    ASSERT_OK_AND_ASSIGN(const Outcome outcome, Oversample(apart, options));
    EXPECT_EQ(outcome.summary().rows_added, 40);
    EXPECT_EQ(outcome.Write("out.csv"), plain.Write("out.csv"));
    EXPECT_THAT(outcome.warnings(), ElementsAre(HasSubstr("class '1' to start from")));
    EXPECT_THAT(outcome.summary().classes,
                Contains(testing::Field(&ClassSummary::method, "smote")));
  }
}

TEST(SvmSmote, SupportVectorsInDangerStepInwardAndTheRestOutward) {
  const Cloud cloud = Cloud::Blobs({400, 100}, 1.5);
  ASSERT_OK_AND_ASSIGN(
      const Outcome outcome,
      Oversample(Csv(cloud.Text()), {.method = "svm", .scale = kUnscaled, .lineage = true}));
  std::set<bool> directions;
  for (const Origin& origin : outcome.Lineage()) {
    ASSERT_LT(cloud.OtherClassCount(origin.base, 10), 10);
    ASSERT_EQ(origin.step > 0, InDanger(cloud, origin.base, 10));
    ASSERT_GT(origin.step, -0.5);
    directions.insert(origin.step > 0);
  }
  EXPECT_EQ(directions.size(), 2);
  EXPECT_LT(Bases(outcome).size(), 70);  // Rows deep inside their class are no support vectors.
  ExpectOnSegments(outcome, cloud);
  ExpectTrueNeighbors(outcome, cloud, 5);
}

TEST(KMeansSmote, GrowsInDominatedClustersByTheirSparsity) {
  // Three far islands: one where class 1 is rare, and two of its own, one three times as spread.
  Cloud cloud;
  for (int i = 0; i < 408; ++i) cloud.Add({i * 0.01}, i % 51 == 0 ? 1 : 0);
  for (int i = 0; i < 10; ++i) cloud.Add({1000 + i * 0.1}, 1);
  for (int i = 0; i < 10; ++i) cloud.Add({2000 + i * 0.3}, 1);
  for (const auto& [exponent, tight] : {std::pair{0.0, 186}, {1.0, 93}, {2.0, 37}}) {
    ASSERT_OK_AND_ASSIGN(const Outcome outcome,
                         Oversample(Csv(cloud.Text()),
                                    {.method = "kmeans",
                                     .scale = kUnscaled,
                                     .lineage = true,
                                     .fields = {{"clusters", 3}, {"density_exponent", exponent}}}));
    std::vector<double> islands = Numbers(outcome.new_rows, "x0");
    for (double& x : islands) x = std::floor(x / 10) * 10;
    EXPECT_THAT(Histogram(islands), ElementsAre(Pair(1000, tight), Pair(2000, 372 - tight)));
    ExpectTrueNeighbors(outcome, cloud, 5);
  }
}

TEST(Methods, EachTakesSparseMixedAndNominalTables) {
  const Cloud cloud = Cloud::Blobs({120, 40}, 1);
  std::string sparse;
  std::string mixed = "x,c,y\n";
  std::string nominal = "c,d,y\n";
  for (size_t row = 0; row < cloud.points.size(); ++row) {
    const auto text = [&](int column) { return std::to_string(cloud.points[row][column]); };
    const auto word = [&](int column) {
      return "v" + std::to_string(std::lround(cloud.points[row][column]));
    };
    const std::string label = std::to_string(cloud.labels[row]);
    sparse +=
        label + " 1:" + text(0) + " " + std::to_string(90'000 + row % 3) + ":" + text(1) + "\n";
    mixed += text(0) + "," + word(1) + "," + label + "\n";
    nominal += word(0) + "," + word(1) + "," + label + "\n";
  }
  for (const Input& input : {Libsvm(sparse), Csv(mixed), Csv(nominal)}) {
    for (const std::string method : {"borderline1", "borderline2", "adasyn", "svm", "kmeans"}) {
      ASSERT_OK_AND_ASSIGN(const Outcome outcome,
                           Oversample(input, {.method = method, .clean = Cleaning::kEnn}));
      EXPECT_EQ(outcome.summary().rows_added, 80);
      EXPECT_GT(outcome.summary().rows_removed, 0);
      EXPECT_THAT(outcome.summary().classes,
                  Contains(testing::Field(&ClassSummary::method, method)));
    }
  }
}

Cloud CloudOf(const Batch& rows) {
  const std::vector<double> x0 = Numbers(rows, "x0");
  const std::vector<double> x1 = Numbers(rows, "x1");
  const std::vector<double> labels = Numbers(rows, "label");
  Cloud cloud;
  for (size_t row = 0; row < labels.size(); ++row) cloud.Add({x0[row], x1[row]}, labels[row]);
  return cloud;
}

bool IsRemoved(const Cloud& cloud, int64_t row, Cleaning cleaning) {
  if (cleaning == Cleaning::kEnn) return cloud.OtherClassCount(row, 3) > 0;
  return cloud.OtherClassCount(row, 1) == 1 && cloud.Nearest(cloud.Nearest(row, 1)[0], 1)[0] == row;
}

TEST(Cleaning, RemovesWhatItsDefinitionSaysFromOldAndNewRows) {
  const Input input = Csv(Cloud::Blobs({150, 40, 30}, 1.2, 2).Text());
  for (const double ratio : {1.0, 0.01}) {
    ASSERT_OK_AND_ASSIGN(const Outcome uncleaned,
                         Oversample(input, {.ratio = ratio, .scale = kUnscaled}));
    const Cloud before = CloudOf(uncleaned.rows);
    for (const Cleaning cleaning : {Cleaning::kTomek, Cleaning::kEnn}) {
      Cloud kept;
      for (int64_t row = 0; row < std::ssize(before.labels); ++row) {
        if (!IsRemoved(before, row, cleaning)) kept.Add(before.points[row], before.labels[row]);
      }
      ASSERT_LT(kept.labels.size(), before.labels.size());
      ASSERT_OK_AND_ASSIGN(
          const Outcome outcome,
          Oversample(input, {.ratio = ratio, .clean = cleaning, .scale = kUnscaled}));
      EXPECT_EQ(CloudOf(outcome.rows).points, kept.points);
      for (const ClassSummary& summary : outcome.summary().classes) {
        EXPECT_EQ(summary.rows_after(), kept.RowsOf(std::stoi(summary.label)).size());
      }
    }
  }
}

TEST(Cleaning, TellsApartGroupsThatNoParentHasAndKeepsUnlabelledRows) {
  const std::string rows = "0,p,a\n1,q,b\n1,q,\n9,r,a\n9,r,b\n50,s,c\n";
  ASSERT_OK_AND_ASSIGN(
      const Outcome outcome,
      Oversample(Csv("x,g,y\n" + rows), {.ratio = 0.1, .clean = Cleaning::kTomek, .group = "g"}));
  EXPECT_EQ(outcome.Write("out.csv"), "x,g,y\n0,p,a\n1,q,b\n1,q,\n50,s,c\n");
}

TEST(Cleaning, RemovesAWholeClassOnlyIfItMay) {
  const Input input = Csv("x,y\n0,a\n1,b\n5,a\n6,a\n");
  Options options = {.ratio = 0.1, .clean = Cleaning::kTomek};
  EXPECT_THAT(Oversample(input, options),
              IsError(absl::StatusCode::kInvalidArgument, "every row of class 'b'"));
  options.fields["allow_empty_class"] = 1;
  EXPECT_EQ(Oversample(input, options).value().Write("out.csv"), "x,y\n5,a\n6,a\n");
}

}  // namespace
}  // namespace ballast::resample
