#include <cmath>
#include <random>

#include "absl/strings/str_replace.h"

#include "core/model/formats/ballast/model_file.h"
#include "core/model/formats/libsvm/model_text.h"
#include "core/model/formats/libsvm/ranges.h"
#include "tests/core/model/test_models.h"
#include "tests/support/status.h"

namespace ballast::model {
namespace {

using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr absl::StatusCode kInvalid = absl::StatusCode::kInvalidArgument;

constexpr char kThreeClasses[] =
    "svm_type c_svc\n"
    "kernel_type polynomial\n"
    "degree 2\n"
    "gamma 0.5\n"
    "coef0 1\n"
    "nr_class 3\n"
    "total_sv 3\n"
    "rho 0.25 -0.5 1\n"
    "label 7 -2 0\n"
    "probA -1 -2 -3\n"
    "probB 0.1 0.2 0.3\n"
    "nr_sv 1 1 1\n"
    "SV\n"
    "1 2 1:2 \n"
    "-1 3 0:0.1 2:4 \n"
    "-2 -3 \n";

constexpr char kPrecomputed[] =
    "svm_type epsilon_svr\nkernel_type precomputed\nnr_class 2\ntotal_sv 2\nrho -1\nSV\n"
    "2 0:3 \n-0.5 0:1 \n";

TEST(LibsvmModel, IsAppliedAsItsFormulaSays) {
  ASSERT_OK_AND_ASSIGN(const Model model, ParseModel(kThreeClasses));
  // The kernel values against the three vectors are 4, 9 and 1.
  ASSERT_OK_AND_ASSIGN(const PredictResult result, PredictOn(model, Libsvm("0 1:1 2:1 5:9\n")));
  EXPECT_THAT(Decisions(result, 0), ElementsAre(DoubleNear(4 - 9 - 0.25, 1e-5)));
  EXPECT_THAT(Decisions(result, 1), ElementsAre(DoubleNear(2 * 4 - 2 + 0.5, 1e-5)));
  EXPECT_THAT(Decisions(result, 2), ElementsAre(DoubleNear(3 * 9 - 3 - 1, 1e-5)));
  EXPECT_THAT(Labels(result), ElementsAre("-2"));
}

TEST(LibsvmModel, PicksKernelValuesBySerialNumber) {
  ASSERT_OK_AND_ASSIGN(const Model model, ParseModel(kPrecomputed));
  for (const auto& source : {Libsvm("0 0:9 1:4 2:100 3:5\n"), Csv("a,b,c\n4,100,5\n")}) {
    ASSERT_OK_AND_ASSIGN(const PredictResult result, PredictOn(model, source));
    EXPECT_THAT(Decisions(result), ElementsAre(2 * 5 - 0.5 * 4 + 1));
  }
  EXPECT_FALSE(PredictOn(model, Libsvm("0 0:1 1:4\n")).ok());
}

TEST(LibsvmModel, IsWrittenAsItWasRead) {
  for (const std::string text : {kThreeClasses, kPrecomputed}) {
    const std::string windows = absl::StrReplaceAll(text, {{"\n", "\r\n"}}) + "\r\n";
    ASSERT_OK_AND_ASSIGN(const Model model, ParseModel(windows));
    EXPECT_THAT(LibsvmLosses(model), IsEmpty());
    ASSERT_OK_AND_ASSIGN(const Model reread, ParseModel(SerializeModel(model).value()));
    EXPECT_EQ(SerializeLibsvmModel(reread), text);
  }
}

TEST(LibsvmModel, NoticesEveryTruncation) {
  const std::string_view text = kThreeClasses;
  for (size_t size = 1; size < text.size(); ++size) {
    ASSERT_THAT(ParseModel(text.substr(0, size)), IsError(kInvalid, "truncated")) << size;
  }
}

TEST(LibsvmModel, SaysWhatIsWrong) {
  const std::string_view faults[][3] = {
      {"c_svc", "svc", "line 1: 'svc'"},
      {"gamma 0.5", "gamma nan", "line 4: expected a finite number"},
      {"gamma 0.5", "gamma 0.5 1", "line 4: expected the end"},
      {"gamma 0.5", "gamma -1", "inconsistent"},
      {"gamma 0.5\n", "", "lacks gamma"},
      {"coef0", "gamma", "'gamma' comes twice"},
      {"coef0", "colour", "'colour' is not a key"},
      {"nr_class 3", "nr_class 2", "nr_class"},
      {"nr_class 3", "nr_class 99999", "line 6"},
      {"total_sv 3", "total_sv 2", "more support vectors"},
      {"total_sv 3", "total_sv 2000000000", "truncated"},
      {"rho 0.25", "rho", "inconsistent"},
      {"label 7 -2", "label 7 7", "twice"},
      {"label 7", "label 0.5", "line 9"},
      {"probA -1", "probA", "inconsistent"},
      {"probB 0.1 0.2 0.3\n", "", "inconsistent"},
      {"nr_sv 1", "nr_sv 2", "inconsistent"},
      {"1 2 1:2", "1 1:2", "line 14"},
      {"1 2 1:2", "1 2 3 1:2", "'3' is not index:value"},
      {"2:4", "0:4", "line 15"},
      {"2:4", "4294967298:4", "line 15"},
      {"2:4", "2:1e999", "line 15"}};
  for (const auto& [right, wrong, message] : faults) {
    EXPECT_THAT(ParseModel(absl::StrReplaceAll(kThreeClasses, {{right, wrong}})),
                IsError(kInvalid, std::string(message)))
        << wrong;
  }
  for (const std::string_view serial : {"0:0", "0:1.5", "1:1", "0:1e30"}) {
    EXPECT_THAT(ParseModel(absl::StrReplaceAll(kPrecomputed, {{"0:1", serial}})),
                IsError(kInvalid, "serial number"));
  }
}

TEST(LibsvmModel, WhateverIsAcceptedSurvivesWritingAndPredicting) {
  constexpr std::string_view kAlphabet = "0123456789 :-.e\n";
  std::mt19937 random(5);
  const SourcePointer source = Libsvm("0 0:1 1:1 2:1 3:2\n");
  int accepted = 0;
  for (int trial = 0; trial < 4000; ++trial) {
    std::string text = trial % 2 == 0 ? kThreeClasses : kPrecomputed;
    text[random() % text.size()] = kAlphabet[random() % kAlphabet.size()];
    const absl::StatusOr<Model> model = ParseLibsvmModel(text);
    if (!model.ok()) continue;
    ++accepted;
    ASSERT_OK(ParseLibsvmModel(SerializeLibsvmModel(*model)).status());
    const absl::Status status = PredictOn(*model, source).status();
    ASSERT_TRUE(status.ok() || absl::IsInvalidArgument(status) || absl::IsOutOfRange(status));
  }
  EXPECT_GT(accepted, 100);
}

TEST(LibsvmModel, NumbersColumnsAndTextClassesFromOne) {
  const Model model =
      TrainOn(Csv("a,b,y\n0,2,no\n1,0,yes\n"), {.columns = {.scaling = table::Scaling::kNone}})
          .value()
          .model;
  EXPECT_THAT(LibsvmLosses(model), ElementsAre(HasSubstr("'yes', 'no'")));
  EXPECT_THAT(SerializeLibsvmModel(model),
              HasSubstr("label 1 2\nnr_sv 1 1\nSV\n1 1:1 \n-1 2:2 \n"));
}

TEST(Ranges, AreWrittenAsTheyWereRead) {
  constexpr char kText[] = "y\n0 1\n-5 5\nx\n-1 1\n0 1 2\n7 -0.10000000000000001 3\n";
  ASSERT_OK_AND_ASSIGN(const Ranges ranges, ParseRanges(kText));
  EXPECT_EQ(SerializeRanges(ranges), kText);
  EXPECT_THAT(ParseRanges(""), IsError(kInvalid, "truncated"));
  EXPECT_THAT(ParseRanges("x\n-1 1\n1 0 2"), IsError(kInvalid, "truncated"));
  EXPECT_THAT(ParseRanges("x\n-1 1\n2 0 1\n1 0 1\n"), IsError(kInvalid, "line 4"));
  EXPECT_THAT(ParseRanges("x\n-1 inf\n"), IsError(kInvalid, "line 2"));
}

}  // namespace
}  // namespace ballast::model
