#include "absl/strings/match.h"
#include "arrow/record_batch.h"
#include "arrow/type.h"

#include "tests/core/resample/harness.h"
#include "tests/support/files.h"

namespace ballast::resample {
namespace {

using testing::Each;
using testing::Pair;
using testing::SizeIs;

auto ClassesOf(int classes, int rows) {
  return testing::AllOf(SizeIs(classes), Each(Pair(testing::_, rows)));
}

TEST(PublicData, MammographyBalancesOnSegmentsToTrueNeighbors) {
  const std::string name = "tables/mammography.csv";
  SKIP_WITHOUT_DATA(name);
  ASSERT_OK_AND_ASSIGN(
      const Outcome outcome,
      Oversample(File(name), {.scale = kUnscaled, .values = Values::kAny, .lineage = true}));
  ASSERT_EQ(outcome.summary().rows_in, 11'183);
  EXPECT_EQ(outcome.summary().classes[1].rows_before, 260);
  const std::vector<std::string> labels = Texts(outcome.rows, outcome.summary().label);
  EXPECT_THAT(Histogram(labels), ClassesOf(2, 10'923));

  Cloud cloud;
  for (int row = 0; row < 11'183; ++row) cloud.Add({}, labels[row] == labels.back());
  for (int column = 0; column < 6; ++column) {
    const std::vector<double> values = Numbers(outcome.rows, outcome.rows->column_name(column));
    for (int row = 0; row < 11'183; ++row) cloud.points[row].push_back(values[row]);
  }
  ExpectOnSegments(outcome, cloud);
  ExpectTrueNeighbors(outcome, cloud, 5);
}

TEST(PublicData, AbaloneBalancesExactlyByEveryMethod) {
  const std::string name = "keel/abalone19.dat";
  SKIP_WITHOUT_DATA(name);
  for (const std::string method :
       {"smote", "random", "borderline1", "borderline2", "adasyn", "svm", "kmeans"}) {
    ASSERT_OK_AND_ASSIGN(const Outcome outcome, Oversample(File(name), {.method = method}));
    EXPECT_THAT(Histogram(Texts(outcome.rows, outcome.summary().label)), ClassesOf(2, 4142))
        << method;
  }
}

TEST(PublicData, TelcoGetsCustomersWhoCouldExist) {
  const std::string name = "tables/Telco-Customer-Churn.csv";
  SKIP_WITHOUT_DATA(name);
  ASSERT_OK_AND_ASSIGN(const Outcome outcome, Oversample(File(name), {.label = "Churn"}));
  EXPECT_EQ(outcome.summary().rows_added, 3305);
  EXPECT_TRUE(absl::StartsWith(outcome.Write("out.csv"), ReadFile(PublicData(name))));
  const int charges = outcome.plan->schema()->GetFieldIndex("TotalCharges");
  EXPECT_EQ(outcome.summary().columns[charges].role, table::Role::kNumeric);
  EXPECT_THAT(Texts(outcome.new_rows, "customerID"), Each("null"));
  EXPECT_NEAR(Mean(Numbers(outcome.new_rows, "SeniorCitizen")), 0.255, 0.04);

  const std::vector<std::string> internet = Texts(outcome.new_rows, "InternetService");
  for (const std::string add_on : {"OnlineSecurity", "OnlineBackup", "DeviceProtection",
                                   "TechSupport", "StreamingTV", "StreamingMovies"}) {
    const std::vector<std::string> cells = Texts(outcome.new_rows, add_on);
    for (size_t row = 0; row < cells.size(); ++row) {
      ASSERT_EQ(cells[row] == "No internet service", internet[row] == "No") << add_on;
    }
  }
}

TEST(PublicData, HypothyroidBalancesDespiteMissingCellsAndAClassOfTwo) {
  const std::string name = "arff/hypothyroid.arff";
  SKIP_WITHOUT_DATA(name);
  ASSERT_OK_AND_ASSIGN(const Outcome outcome, Oversample(File(name)));
  EXPECT_THAT(Histogram(Texts(outcome.rows, outcome.summary().label)), ClassesOf(4, 3481));
  EXPECT_THAT(outcome.warnings(),
              testing::Contains(testing::HasSubstr("'secondary_hypothyroid' has only 2 rows")));
}

}  // namespace
}  // namespace ballast::resample
