// What the types beyond C-SVC add to a model, and the rows that it remembers.

#include <cmath>

#include "core/model/formats/ballast/model_file.h"
#include "core/model/formats/ballast/model_message.h"
#include "tests/core/model/test_models.h"
#include "tests/core/table/test_tables.h"
#include "tests/support/status.h"

namespace ballast::model {
namespace {

using ::testing::DoubleNear;
using ::testing::ElementsAre;
using Message = v1::Model;

constexpr absl::StatusCode kInvalid = absl::StatusCode::kInvalidArgument;

std::string Wave() {
  std::string text = "x,z,y\n";
  for (int i = 0; i < 60; ++i) absl::StrAppend(&text, std::sin(i), ",", i % 7, ",", i % 3, "\n");
  return text;
}

TEST(Types, SurviveTheModelFileWithTheirProbabilities) {
  using enum svm::Type;
  const SourcePointer source = Csv(Wave());
  for (const svm::Type type : {kCSvc, kNuSvc, kOneClass, kEpsilonSvr, kNuSvr}) {
    ASSERT_OK_AND_ASSIGN(const TrainResult trained,
                         TrainOn(source, {.task = {.type = type},
                                          .columns = {.label = "y"},
                                          .machine = {.probability = true}}));
    const Model& model = trained.model;
    ASSERT_OK_AND_ASSIGN(const Model parsed, ParseModel(SerializeModel(model).value()));
    EXPECT_EQ(parsed.machine.type, type);
    EXPECT_TRUE(parsed.machine.has_probabilities());
    EXPECT_EQ(parsed.machine.prob_a, model.machine.prob_a);
    EXPECT_EQ(parsed.machine.prob_b, model.machine.prob_b);
    EXPECT_EQ(parsed.machine.density_marks, model.machine.density_marks);
    EXPECT_EQ(parsed.support_rows, model.support_rows);
    EXPECT_EQ(Decisions(PredictOn(parsed, source).value()),
              Decisions(PredictOn(model, source).value()));

    Message message = ToMessage(model);
    message.add_prob_a(1);
    EXPECT_THAT(FromMessage(message), IsError(kInvalid, "machine"));
    message = ToMessage(model);
    message.set_type(svm::IsRegressor(type) ? Message::ONE_CLASS : Message::NU_SVR);
    EXPECT_THAT(FromMessage(message), IsError(kInvalid, "classes"));
  }
}

TEST(Types, SupportRowsCountTheRowsThatWereLeftOut) {
  const SourcePointer source = Csv("x,w,y\n0,1,\n1,1,a\n2,1,a\n3,0,b\n4,1,b\n9,1,b\n");
  ASSERT_OK_AND_ASSIGN(
      const TrainResult result,
      TrainOn(source, {.task = {.kernel = svm::KernelKind::kPolynomial},
                       .columns = {.weight = "w", .scaling = table::Scaling::kNone},
                       .machine = {.gamma = 1, .degree = 1}}));
  EXPECT_THAT(result.model.support_rows, ElementsAre(4, 2));
  EXPECT_EQ(table::GridOf(result.model.support_vectors.view()), (table::Grid{{4}, {2}}));
}

TEST(Types, OneClassNeedsNoLabel) {
  ASSERT_OK_AND_ASSIGN(const TrainResult result, TrainOn(Csv("0,0\n0,1\n1,0\n1,1\n0.5,0.5\n"),
                                                         {.task = {.type = svm::Type::kOneClass},
                                                          .machine = {.gamma = 0.1}}));
  ASSERT_OK_AND_ASSIGN(const Model model, ParseModel(SerializeModel(result.model).value()));
  EXPECT_EQ(model.label, std::nullopt);
  EXPECT_THAT(Labels(PredictOn(model, Csv("0.5,0.5\n9,9\n")).value()), ElementsAre("1", "-1"));
  EXPECT_THAT(PredictOn(model, Csv("1\n2\n")), IsError(kInvalid, "needs 2"));
}

TEST(Residuals, DoNotCancelFarFromZero) {
  Residuals residuals;
  for (const auto& [estimate, label] : {std::pair(1, 1), std::pair(2, 3), std::pair(3, 2)}) {
    residuals.Add(1e9 + estimate, 1e9 + label);
  }
  EXPECT_DOUBLE_EQ(residuals.mean_squared_error(), 2.0 / 3);
  EXPECT_THAT(residuals.squared_correlation(), testing::Optional(DoubleNear(0.25, 1e-6)));
  Residuals constant;
  constant.Add(1, 1);
  constant.Add(1, 2);
  EXPECT_EQ(constant.squared_correlation(), std::nullopt);
}

}  // namespace
}  // namespace ballast::model
