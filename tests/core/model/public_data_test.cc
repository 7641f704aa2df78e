// The expected figures are LIBSVM 3.37's.

#include <algorithm>
#include <vector>

#include "core/model/formats/ballast/model_file.h"
#include "tests/core/model/test_models.h"
#include "tests/core/table/test_tables.h"
#include "tests/support/agreement.h"
#include "tests/support/files.h"
#include "tests/support/status.h"

namespace ballast::model {
namespace {

// How far decision values may differ at the default tolerance of 1e-3.
constexpr double kDecisionError = 0.002;

struct Reference {
  std::string training;
  std::string test;
  TrainOptions options;
  double objective = 0;
  double first_rho = 0;
  int64_t correct = 0;
};

void Check(Reference reference) {
  reference.options.task.lenient = true;  // The first rho is of the first pair in LIBSVM's order.
  SKIP_WITHOUT_DATA(reference.training);
  ASSERT_OK_AND_ASSIGN(const TrainResult trained,
                       TrainOn(table::SourceAt(PublicData(reference.training)), reference.options));
  EXPECT_NEAR(trained.objective / reference.objective, 1, 1e-5);
  EXPECT_NEAR(trained.model.machine.rho[0], reference.first_rho, kDecisionError);
  ASSERT_OK_AND_ASSIGN(const Model model, ParseModel(SerializeModel(trained.model).value()));
  ASSERT_OK_AND_ASSIGN(const PredictResult result,
                       PredictOn(model, table::SourceAt(PublicData(reference.test))));
  std::vector<std::vector<double>> rows(result.scores.confusion->rows());
  for (int pair = 0; pair < std::ssize(model.machine.rho); ++pair) {
    const std::vector<double> decisions = Decisions(result, pair);
    for (size_t row = 0; row < rows.size(); ++row) rows[row].push_back(decisions[row]);
  }
  const auto is_close = [](const auto& row) { return IsCloseCall(row, kDecisionError); };
  EXPECT_NEAR(result.scores.confusion->correct(), reference.correct,
              std::ranges::count_if(rows, is_close));
}

TEST(PublicData, AdultWithNarrowerTestRows) {
  Check({"libsvm/a9a.xz", "libsvm/a9a.t.xz", {}, -11596.354818, 0.389158, 13809});
}

TEST(PublicData, HeartWithClassWeights) {
  Check({"libsvm/heart_scale",
         "libsvm/heart_scale",
         {.balance = {.class_weights = {{"+1", 5}}}},
         -186.671545,
         -0.352622,
         215});
}

TEST(PublicData, DnaWithThreeClasses) {
  Check({"libsvm/dna.scale",
         "libsvm/dna.scale.t",
         {.machine = {.c = 8, .gamma = 0.015625}},
         -810.571379,
         -1.351166,
         1132});
}

// LIBSVM's range is from -1 to 1, twice ours, so its gamma of 2 is our 8.
TEST(PublicData, AstroparticlesScaled) {
  Check({"libsvm/svmguide1",
         "libsvm/svmguide1.t",
         {.columns = {.scaling = table::Scaling::kMinMax}, .machine = {.c = 2, .gamma = 8}},
         -595.595784,
         0.055844,
         3875});
}

TEST(PublicData, AstroparticlesRaw) {
  Check({"libsvm/svmguide1", "libsvm/svmguide1.t", {}, -1061.528967, -0.495255, 2677});
}

TEST(PublicData, RegressionTargetIsNoClass) {
  SKIP_WITHOUT_DATA("libsvm/housing_scale");
  EXPECT_THAT(TrainOn(table::SourceAt(PublicData("libsvm/housing_scale"))),
              IsError(absl::StatusCode::kInvalidArgument, "looks like a measurement"));
}

TEST(PublicData, SparkVectors) {
  SKIP_WITHOUT_DATA("parquet/spark-binary-classification");
  const SourcePointer source = table::SourceAt(PublicData("parquet/spark-binary-classification"));
  ASSERT_OK_AND_ASSIGN(const TrainResult trained, TrainOn(source, {.machine = {.c = 100}}));
  EXPECT_EQ(trained.features, 3);
  EXPECT_EQ(trained.scaling, table::Scaling::kStandard);
  EXPECT_EQ(PredictOn(trained.model, source).value().scores.confusion->correct(), 5);
}

}  // namespace
}  // namespace ballast::model
