#include "core/model/formats/ballast/model_file.h"

#include <cmath>
#include <limits>
#include <random>

#include "absl/strings/escaping.h"

#include "core/model/formats/ballast/model_message.h"
#include "tests/core/model/test_models.h"
#include "tests/support/status.h"

namespace ballast::model {
namespace {

using ::testing::DoubleNear;
using ::testing::ElementsAre;
using Message = v1::Model;

constexpr absl::StatusCode kInvalid = absl::StatusCode::kInvalidArgument;
constexpr char kSparseRows[] = "1 1:0.1 3:2\n-1 2:1\n-1 1:4 7:1\n";
constexpr size_t kVersionOffset = 8;

// MixedModel() in format version 1, as base64. Every later version must read it: never replace it.
constexpr char kVersion1[] =
    "iUJMU1RNDQoBAAAAJXlnOSACAAAAAAAACAESAmlkEgRzaXplEgZjb2xvdXISBmFuc3dlchIGd2VpZ2h0GAEiFAgDEAEq"
    "Am5vKgN5ZXMqBW1heWJlKhQIAhIDcmVkEgRibHVlEgVncmVlbjICCAEyAggEQjoKAgABEhAAAAAAAAAWQAAAAAAAACZA"
    "GhAAAAAAAAAWQAAAAAAAACZAIhDkP/QWERgHQD4sDHC9IOo/Sg0IAxGamZmZmZnJPyADUvcBCAYQBSrwAQAAAAAAAPA/"
    "AAAAAAAAAAAAAAAAAAAAACEKrYaVK/a/LiEJFI6Y878AAAAAAAAAAAAAAAAAAPA/AAAAAAAAAACZxwElsKDwvwAAAAAA"
    "AAAAAAAAAAAA8D8AAAAAAAAAAAAAAAAAAAAAmccBJbCg8D8uIQkUjpjzPwAAAAAAAAAAAAAAAAAA8D8AAAAAAAAAACEK"
    "rYaVK/Y/LiEJFI6Y878AAAAAAAAAAAAAAAAAAAAAAAAAAAAA8D8AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"
    "AAAAAAAAAPA/AAAAAAAAAAAuIQkUjpjzP1oDAgICYmAAAAi4FwDqPwAAoKfhOPM/AAAIrELt7r8AAKAtTMLwvwAApLtZ"
    "+/+/AADwfmcf378AAIifs0bnPwAAnMvZH/w/AAAG5d3H/D8AAHSkSILuPwAAELQ8KPS/AAAwg8Xg979qGAAAIA6essM/"
    "AACQ3ofyxL8AAMbbKrDUvw==";

Model SparseModel() {
  return TrainOn(Libsvm(kSparseRows), {.task = {.kernel = svm::KernelKind::kPolynomial},
                                       .columns = {.scaling = table::Scaling::kStandard},
                                       .machine = {.degree = 2, .coef0 = 0.3}})
      .value()
      .model;
}

TEST(ModelFile, LosesNothing) {
  for (const auto& [model, source] :
       {std::pair(MixedModel(), Csv(kMixedTable)), std::pair(SparseModel(), Libsvm(kSparseRows))}) {
    ASSERT_OK_AND_ASSIGN(const std::string bytes, SerializeModel(model));
    ASSERT_OK_AND_ASSIGN(const Model parsed, ParseModel(bytes));
    EXPECT_EQ(SerializeModel(parsed).value(), bytes);
    EXPECT_EQ(Decisions(PredictOn(parsed, source).value()),
              Decisions(PredictOn(model, source).value()));
  }
}

TEST(ModelFile, ALargeModelIsStoredInPartsAndReadWhole) {
  constexpr int64_t kPartBytes = 20;
  for (const Model& model : {MixedModel(), SparseModel()}) {
    const std::string whole = SerializeModel(model).value();
    const std::string in_parts = SerializeModel(model, kPartBytes).value();
    ASSERT_GT(in_parts.size(), whole.size() + 5 * kPartBytes);
    ASSERT_OK_AND_ASSIGN(const Model parsed, ParseModel(in_parts));
    EXPECT_EQ(SerializeModel(parsed).value(), whole);

    for (size_t size = 1; size < in_parts.size(); ++size) {
      ASSERT_THAT(ParseModel(in_parts.substr(0, size)), IsError(kInvalid, "truncated")) << size;
    }
    std::string damaged = in_parts;
    damaged.back() ^= 1;
    EXPECT_THAT(ParseModel(damaged), IsError(kInvalid, "checksum"));
    EXPECT_THAT(ParseModel(in_parts + "\n"), IsError(kInvalid, "damaged"));
  }
}

TEST(ModelFile, ReadsVersion1) {
  std::string bytes;
  ASSERT_TRUE(absl::Base64Unescape(kVersion1, &bytes));
  ASSERT_OK_AND_ASSIGN(const Model model, ParseModel(bytes));
  ASSERT_OK_AND_ASSIGN(
      const PredictResult result,
      PredictOn(model, Csv("size,colour,weight\n3,red,10\n8,pink,12\n,green,11\n")));
  EXPECT_THAT(Labels(result), ElementsAre("no", "yes", "maybe"));
  // scikit-learn's SVC gives these for the same encoding.
  EXPECT_THAT(Decisions(result), ElementsAre(DoubleNear(0.81326, 2e-3), DoubleNear(-0.75996, 2e-3),
                                             DoubleNear(0.02888, 2e-3)));
}

TEST(ModelFile, NoticesEveryTruncationAndEveryFlippedBit) {
  const std::string bytes = SerializeModel(MixedModel()).value();
  for (size_t size = 1; size < bytes.size(); ++size) {
    ASSERT_THAT(ParseModel(bytes.substr(0, size)), IsError(kInvalid, "truncated")) << size;
  }
  for (size_t bit = 0; bit < 8 * bytes.size(); ++bit) {
    std::string damaged = bytes;
    damaged[bit / 8] ^= 1 << bit % 8;
    ASSERT_FALSE(ParseModel(damaged).ok()) << bit;
  }
  EXPECT_THAT(ParseModel(bytes + "\n"), IsError(kInvalid, "damaged"));
  EXPECT_THAT(ParseModel(""), IsError(kInvalid, "empty"));
  EXPECT_THAT(ParseModel(kMixedTable), IsError(kInvalid, "not a Ballast model"));
}

TEST(ModelFile, RefusesANewerVersion) {
  std::string bytes = SerializeModel(MixedModel()).value();
  bytes[kVersionOffset] = 4;
  EXPECT_THAT(ParseModel(bytes), IsError(absl::StatusCode::kFailedPrecondition, "version 4"));
}

using Fault = void (*)(Message&);

void ExpectRefused(const Model& model, const std::vector<Fault>& faults) {
  for (size_t i = 0; i < faults.size(); ++i) {
    Message message = ToMessage(model);
    faults[i](message);
    EXPECT_THAT(FromMessage(message), IsError(kInvalid, "")) << "fault " << i;
  }
}

TEST(ModelMessage, RefusesPartsThatDoNotFit) {
  ExpectRefused(
      MixedModel(),
      {
          [](Message& m) { m.clear_type(); },
          [](Message& m) { m.mutable_columns()->RemoveLast(); },
          [](Message& m) { m.mutable_label()->set_column(-1); },
          [](Message& m) { m.mutable_label()->set_column(1); },
          [](Message& m) { m.mutable_label()->set_type(Message::Label::INT8); },
          [](Message& m) { m.mutable_label()->set_type(Message::Label::DECIMAL); },
          [](Message& m) { m.mutable_label()->set_classes(0, "\xff"); },
          [](Message& m) { m.mutable_label()->set_classes(0, "yes"); },
          [](Message& m) { m.mutable_label()->add_classes("more"); },
          [](Message& m) { m.mutable_categorical_columns(0)->add_categories("pink"); },
          [](Message& m) { m.mutable_numeric_columns(0)->set_vector_size(-1); },
          [](Message& m) { m.clear_adjustments(); },
          [](Message& m) { m.mutable_adjustments()->add_fills(0); },
          [](Message& m) { m.mutable_adjustments()->set_indices(0, 1); },
          [](Message& m) { m.mutable_adjustments()->set_divisors(0, 0); },
          [](Message& m) { m.set_sparse_numbers(true); },
          [](Message& m) { m.clear_kernel(); },
          [](Message& m) { m.mutable_kernel()->set_gamma(-1); },
          [](Message& m) { m.mutable_support_vectors()->set_rows(int64_t{1} << 62); },
          [](Message& m) { m.mutable_support_vectors()->add_float_values(1); },
          [](Message& m) { m.mutable_support_vectors()->set_double_values(0, HUGE_VAL); },
          [](Message& m) { m.set_support_counts(0, std::numeric_limits<int64_t>::max()); },
          [](Message& m) { m.add_coefficients(1); },
          [](Message& m) { m.set_rho(0, std::numeric_limits<double>::quiet_NaN()); },
      });
  ExpectRefused(SparseModel(),
                {
                    [](Message& m) { m.mutable_support_vectors()->set_row_lengths(0, -1); },
                    [](Message& m) { m.mutable_support_vectors()->add_row_lengths(0); },
                    [](Message& m) { m.mutable_support_vectors()->set_value_columns(0, -1); },
                    [](Message& m) { m.mutable_support_vectors()->set_value_columns(0, 3); },
                    [](Message& m) { m.mutable_support_vectors()->set_value_columns(1, 8); },
                });
}

// The checksum stops accidents. These messages stand for a faulty writer, whose checksum is right.
TEST(ModelMessage, WhateverIsAcceptedPredictsFiniteValuesOrFailsCleanly) {
  std::mt19937 random(3);
  for (const auto& [original, source] :
       {std::pair(MixedModel(), Csv(kMixedTable)), std::pair(SparseModel(), Libsvm(kSparseRows))}) {
    const std::string bytes = ToMessage(original).SerializeAsString();
    int accepted = 0;
    for (int trial = 0; trial < 3000; ++trial) {
      std::string mutated = bytes;
      for (int i = 0; i <= trial % 3; ++i) mutated[random() % bytes.size()] = random();
      Message message;
      if (!message.ParseFromString(mutated)) continue;
      const absl::StatusOr<Model> model = FromMessage(message);
      if (!model.ok()) continue;
      ++accepted;
      const absl::StatusOr<PredictResult> result = PredictOn(*model, source);
      if (!result.ok()) {
        ASSERT_TRUE(absl::IsInvalidArgument(result.status()) || absl::IsOutOfRange(result.status()))
            << result.status();
        continue;
      }
      for (const double decision : Decisions(*result)) ASSERT_TRUE(std::isfinite(decision));
    }
    EXPECT_GT(accepted, 100);
  }
}

}  // namespace
}  // namespace ballast::model
