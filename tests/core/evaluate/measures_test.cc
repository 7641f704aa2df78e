// The edges of each measure, worked by hand. tests/end_to_end compares them with scikit-learn's.

#include "core/evaluate/measures.h"

#include <cmath>

#include "gmock/gmock.h"

namespace ballast::evaluate {
namespace {

using ::testing::Contains;
using ::testing::DoubleEq;
using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::IsEmpty;
using ::testing::Key;
using ::testing::Not;
using ::testing::Pair;
using Classes = std::vector<int32_t>;
using Numbers = std::vector<double>;

TEST(Measures, OfTwoClasses) {
  const Measures measures = MeasureClasses({{6, 2}, {1, 1}}, 1);
  EXPECT_THAT(
      measures,
      ElementsAre(Pair("accuracy", DoubleEq(0.7)), Pair("balanced_accuracy", DoubleEq(0.625)),
                  Pair("f1", DoubleEq(0.4)), Pair("g_mean", DoubleEq(std::sqrt(0.375))),
                  Pair("mcc", DoubleEq(4 / std::sqrt(8.0 * 2 * 7 * 3))),
                  Pair("precision", DoubleEq(1.0 / 3)), Pair("recall", DoubleEq(0.5))));
}

TEST(Measures, OfAModelThatIgnoresTheMinority) {
  const Measures measures = MeasureClasses({{9, 0}, {1, 0}}, 1);
  for (const char* name : {"f1", "g_mean", "mcc", "precision", "recall"}) {
    EXPECT_EQ(measures.at(name), 0) << name;
  }
  EXPECT_EQ(measures.at("balanced_accuracy"), 0.5);
}

TEST(Measures, AreAbsentWhereUndefined) {
  EXPECT_THAT(MeasureClasses({{0, 0}, {0, 0}}, 0), IsEmpty());
  EXPECT_THAT(MeasureClasses({{3, 1}, {0, 0}}, 1), Not(Contains(Key("recall"))));
  EXPECT_THAT(MeasureCurve(TraceCurve(Classes{1, 1}, Numbers{0, 1}, 1)), IsEmpty());
  EXPECT_THAT(MeasureOneVsRest(Classes{2, 2}, Numbers(6), 3), IsEmpty());
  EXPECT_THAT(MeasureEstimates(Numbers{0.1, 0.1, 0.1}, Numbers{0, 1, 2}), Not(Contains(Key("r2"))));
}

TEST(Measures, TiedScoresShareAPoint) {
  const auto curve = TraceCurve(Classes{0, 1, 1, 0}, Numbers{2, 2, 3, -1}, 1);
  EXPECT_THAT(curve, ElementsAre(FieldsAre(3, 1, 0), FieldsAre(2, 2, 1), FieldsAre(-1, 2, 2)));
  EXPECT_THAT(MeasureCurve(curve), ElementsAre(Pair("average_precision", DoubleEq(5.0 / 6)),
                                               Pair("roc_auc", DoubleEq(0.875))));
}

}  // namespace
}  // namespace ballast::evaluate
