#include "core/table/classes.h"

#include "absl/strings/str_cat.h"
#include "arrow/type.h"

#include "base/arithmetic.h"
#include "core/io/columns/tally.h"
#include "core/table/numbers.h"
#include "tests/core/table/test_tables.h"
#include "tests/support/files.h"
#include "tests/support/status.h"

namespace ballast::table {
namespace {

using ::testing::ElementsAre;

constexpr absl::StatusCode kInvalid = absl::StatusCode::kInvalidArgument;

absl::StatusOr<Classes> Count(const std::shared_ptr<arrow::DataType>& type, const std::string& json,
                              int64_t block_rows = 2) {
  return CountClasses(RowsOf({{"y", type, json}}, block_rows), 0, TestPool());
}

std::vector<std::string> Names(const std::shared_ptr<arrow::DataType>& type,
                               const std::string& json) {
  return Count(type, json).value().names.values();
}

TEST(CountClasses, OrdersByFirstAppearanceAndSetsMissingLabelsAside) {
  ASSERT_OK_AND_ASSIGN(const Classes classes,
                       Count(arrow::float64(), "[2, null, 0.0, -0.0, NaN, 2, 0.7, 2]"));
  EXPECT_THAT(classes.names.values(), ElementsAre("2", "0", "0.7"));
  EXPECT_THAT(classes.counts, ElementsAre(3, 2, 1));
  EXPECT_EQ(classes.unlabelled, 2);
}

TEST(CountClasses, CountsTextFromItsTallyAsFromItsRows) {
  const std::vector<std::vector<std::string>> spellings = {
      {"2", "1.0", "NA", "1", "+1", "", "-0.5"}, {"b", "\"a\"\"x\"", "?", "\"c,d\"", "B"}};
  for (const std::vector<std::string>& labels : spellings) {
    std::string text = "x,y\n";
    // The later spellings first appear in later chunks.
    for (size_t row = 0; row < 300'000; ++row) {
      absl::StrAppend(&text, row, ",", labels[row % std::min(1 + row / 40'000, labels.size())],
                      "\n");
    }
    const auto source = SourceOf("in.csv", text);
    ASSERT_NE(io::FindTally(*source, 1), nullptr);
    ASSERT_OK_AND_ASSIGN(const Classes tallied, CountClasses(*source, 1));
    ASSERT_OK_AND_ASSIGN(const Rows rows, Rows::Read(*source));
    ASSERT_OK_AND_ASSIGN(const Classes scanned, CountClasses(rows, 1, TestPool()));
    EXPECT_EQ(tallied.names.values(), scanned.names.values());
    EXPECT_EQ(tallied.counts, scanned.counts);
    EXPECT_EQ(tallied.unlabelled, scanned.unlabelled);
    EXPECT_GT(tallied.unlabelled, 0);
  }
}

TEST(CountClasses, SpellsEveryTypeAlike) {
  for (const auto& type : {arrow::int8(), arrow::uint64(), arrow::float16(), arrow::float32(),
                           arrow::dictionary(arrow::int8(), arrow::int32())}) {
    EXPECT_THAT(Names(type, "[1, null, 0, 1]"), ElementsAre("1", "0")) << type->ToString();
  }
  EXPECT_THAT(Names(arrow::float32(), "[0.1, 1e30]"), ElementsAre("0.1", "1e+30"));
  EXPECT_THAT(Names(arrow::decimal128(30, 10), R"(["1.0000000000", "0.0000000000", "2.5000000000",
                                                   "12345678901234567890.1000000000"])"),
              ElementsAre("1", "0", "2.5", "12345678901234567890.1"));
  for (const auto& type :
       {arrow::decimal32(3, 1), arrow::decimal64(3, 1), arrow::decimal256(3, 1)}) {
    EXPECT_THAT(Names(type, R"(["10.0", "-0.5"])"), ElementsAre("10", "-0.5")) << type->ToString();
  }
  EXPECT_THAT(Names(arrow::boolean(), "[true, false]"), ElementsAre("true", "false"));
  EXPECT_THAT(Names(arrow::large_utf8(), R"(["1.0", "1"])"), ElementsAre("1.0", "1"));
  EXPECT_THAT(Names(arrow::binary(), R"(["a"])"), ElementsAre("a"));
  EXPECT_THAT(Names(arrow::date32(), "[1]"), ElementsAre("1970-01-02"));
  EXPECT_THAT(Names(arrow::null(), "[null]"), ElementsAre());
}

TEST(CountClasses, RefusesMeasurementsAndIdentifiers) {
  const auto cycle = [](int rows, int values, const char* suffix) {
    return Count(arrow::float64(),
                 JsonOf(rows, [&](int i) { return absl::StrCat(i % values, suffix); }), 1000);
  };
  EXPECT_OK(cycle(50, 50, ".5"));
  EXPECT_THAT(cycle(510, 51, ".5"), IsError(kInvalid, "51 distinct values in 510 rows"));
  EXPECT_OK(cycle(102, 51, ""));
  EXPECT_THAT(cycle(101, 51, ""), IsError(kInvalid, "`label`"));
  EXPECT_OK(cycle(2 * kMaxClasses, kMaxClasses, ""));
  EXPECT_THAT(cycle(3 * kMaxClasses, kMaxClasses + 1, ""), IsError(kInvalid, "more than 10000"));
}

TEST(Classes, AreFoundHoweverTheirNumberIsWritten) {
  for (const auto& classes :
       {Count(arrow::float64(), "[-1, 1]"), Count(arrow::utf8(), R"(["'-1'", "'1'"])"),
        Count(arrow::utf8(), R"([" -1.0", " +1.0"])")}) {
    for (const char* name : {"1", "+1", "1.0", "1e0", "'1'"}) {
      EXPECT_EQ(classes.value().Find(name).value_or(kUnseen), 1) << name;
    }
    EXPECT_THAT(classes.value().Find("2"), IsError(kInvalid, "the classes are"));
  }
  EXPECT_EQ(Count(arrow::boolean(), "[false, true]")->Find("True").value(), 1);
}

TEST(Classes, AreNeverGuessed) {
  ASSERT_OK_AND_ASSIGN(const Classes classes,
                       Count(arrow::utf8(), R"(["1.0", "1", "9007199254740993", "Yes"])"));
  EXPECT_EQ(classes.Find("1").value(), 1);
  EXPECT_EQ(classes.Find("1.0").value(), 0);
  EXPECT_EQ(classes.Find("yes").value(), 3);
  for (const char* name : {"+1", "9007199254740992", "ye"}) {
    EXPECT_THAT(classes.Find(name), IsError(kInvalid, "'1.0', '1'")) << name;
  }
}

TEST(CollectClasses, KeepsTheWantedRowsWithTheirNumbers) {
  const auto source = SourceOf("t.csv", "x,y\n10,a\n11,b\n12,\n13,c\n14,a\n15,b\n");
  ASSERT_OK_AND_ASSIGN(const Classes classes, CountClasses(*source, 1));
  ASSERT_OK_AND_ASSIGN(const LabelledRows kept,
                       CollectClasses(*source, classes, {false, true, true}, kMiB));
  EXPECT_THAT(kept.classes, ElementsAre(1, 2, 1));
  EXPECT_THAT(ReadNumbers(kept.rows, 0).value(), ElementsAre(11, 13, 15));
  ASSERT_OK_AND_ASSIGN(const Rows later,
                       kept.rows.Filter([](int64_t i) { return i > 0; }, TestPool()));
  EXPECT_EQ(later.RowNumber(0), 3);
  EXPECT_EQ(later.Locate(1, 0), "row 6, column 'x'");

  EXPECT_THAT(CollectClasses(*source, classes, {true, true, true}, 8),
              IsError(absl::StatusCode::kResourceExhausted, "1 MiB of memory for the 5 rows"));
  for (const char* other : {"x,y\n1,a\n2,b\n", "x,y\n1,a\n2,a\n3,z\n"}) {
    EXPECT_THAT(CollectClasses(*SourceOf("t.csv", other), classes, {true, false, false}, kMiB),
                IsError(absl::StatusCode::kFailedPrecondition, "changed"));
  }
}

TEST(CountClasses, OfMammography) {
  SKIP_WITHOUT_DATA("tables/mammography.csv");
  ASSERT_OK_AND_ASSIGN(const Classes classes,
                       CountClasses(*SourceAt(PublicData("tables/mammography.csv")), 6));
  EXPECT_EQ(classes.counts[classes.Find("-1").value()], 10'923);
  EXPECT_EQ(classes.counts[classes.Find("+1").value()], 260);
}

}  // namespace
}  // namespace ballast::table
