#include "core/table/columns.h"

#include "absl/strings/str_cat.h"
#include "arrow/type.h"

#include "core/table/identifiers.h"
#include "tests/core/table/test_tables.h"
#include "tests/support/files.h"
#include "tests/support/status.h"

namespace ballast::table {
namespace {

using ::testing::ElementsAre;
using enum Role;

constexpr absl::StatusCode kInvalid = absl::StatusCode::kInvalidArgument;

arrow::Schema Numbers(const std::vector<std::string>& names) {
  arrow::FieldVector fields;
  fields.reserve(names.size());
  for (const std::string& name : names) fields.push_back(arrow::field(name, arrow::int64()));
  return arrow::Schema(fields);
}

std::string DistinctText(int count) {
  return JsonOf(count, [](int i) { return absl::StrCat("\"v", i, "\""); });
}

bool Identifies(const TestColumn& column) {
  return IsIdentifier(RowsOf({column}, 7), 0, TestPool()).value();
}

TEST(ChooseLabel, TakesTheRequestThenTheFormatsThenAKnownNameThenTheLast) {
  const arrow::Schema schema = Numbers({"y", "a", "Class", "b"});
  EXPECT_EQ(ChooseLabel(schema, "b", 1).value(), 3);
  EXPECT_EQ(ChooseLabel(schema, "1", 1).value(), 0);
  EXPECT_EQ(ChooseLabel(schema, "", 1).value(), 1);
  EXPECT_EQ(ChooseLabel(schema, "", std::nullopt).value(), 2);
  EXPECT_EQ(ChooseLabel(Numbers({"a", "b", "c"}), "", std::nullopt).value(), 2);
}

TEST(ChooseLabel, RefusesAVectorAndATableWithNoColumns) {
  const arrow::Schema schema({arrow::field("v", arrow::list(arrow::float32()))});
  EXPECT_THAT(ChooseLabel(schema, "", std::nullopt), IsError(kInvalid, "--label"));
  EXPECT_THAT(ChooseLabel(Numbers({}), "", std::nullopt), IsError(kInvalid, "no columns"));
}

TEST(FindColumn, PrefersANameToAPosition) {
  EXPECT_EQ(FindColumn(Numbers({"0", "1", "2"}), "1", "label").value(), 1);
}

TEST(FindColumn, ListsTheColumnsWhenNoneFits) {
  for (const char* name : {"c", "0", "3", "-1", "99999999999"}) {
    EXPECT_THAT(FindColumn(Numbers({"a", "b"}), name, "label"),
                IsError(kInvalid, "from 1 to 2 or one of the names 'a', 'b'"));
  }
  const arrow::Schema wide = Numbers(std::vector<std::string>(1000, "a"));
  EXPECT_THAT(FindColumn(wide, "b", "label"), IsError(kInvalid, "and 976 more"));
  EXPECT_THAT(FindColumn(wide, "a", "label"), IsError(kInvalid, "by its position"));
}

TEST(Roles, FollowTypesUnlessStated) {
  const Rows rows = RowsOf({{"id", arrow::int32(), "[1, 2, 3]"},
                            {"price", arrow::decimal128(5, 2), R"(["1.00", "2.00", "2.50"])"},
                            {"town", arrow::utf8(), R"(["a", "b", "c"])"},
                            {"member", arrow::boolean(), "[true, false, true]"},
                            {"day", arrow::date32(), "[1, 2, 3]"},
                            {"v", arrow::list(arrow::float32()), "[[1], [2], [3]]"},
                            {"y", arrow::int8(), "[0, 1, 0]"}});
  EXPECT_THAT(
      AssignRoles(rows, 6, {}, TestPool()).value(),
      ElementsAre(kIdentifier, kNumeric, kCategorical, kCategorical, kCarried, kNumeric, kLabel));
  const RoleOptions stated = {
      .carry = {"v"}, .categorical = {"id", "5"}, .group = "town", .weight = "price"};
  EXPECT_THAT(
      AssignRoles(rows, 6, stated, TestPool()).value(),
      ElementsAre(kCategorical, kWeight, kGroup, kCategorical, kCategorical, kCarried, kLabel));

  const arrow::Schema& schema = rows.schema();
  EXPECT_THAT(DeclaredRoles(schema, 6, {.carry = {"y"}}), IsError(kInvalid, "label and carried"));
  EXPECT_THAT(DeclaredRoles(schema, 6, {.categorical = {"v"}}), IsError(kInvalid, "nested"));
  EXPECT_THAT(DeclaredRoles(schema, 6, {.group = "x"}), IsError(kInvalid, "no group column"));
}

TEST(Identifiers, AreKnownByWholeWords) {
  for (const char* name : {"ID", "customerID", "PassengerId", "id_client", "Row ID", "trace-uuid",
                           "Unnamed: 0", "__index_level_0__", ""}) {
    EXPECT_TRUE(IsNamedLikeAnId(name)) << name;
  }
  for (const char* name : {"paid", "ACID", "idle", "body_mass_index", "%", "größe", "éid"}) {
    EXPECT_FALSE(IsNamedLikeAnId(name)) << name;
  }
}

TEST(Identifiers, AreDistinctWholeNumbersOrText) {
  EXPECT_TRUE(Identifies({"id", arrow::float64(), "[3, null, 1, null]"}));
  EXPECT_TRUE(Identifies({"id", arrow::int64(), "[9007199254740992, 9007199254740993]"}));
  EXPECT_FALSE(Identifies({"id", arrow::int64(), "[1, 2, 3, 4, 5, 6, 7, 8, 1]"}));
  EXPECT_FALSE(Identifies({"pipe_id", arrow::float64(), "[1.5, 2.5]"}));
  EXPECT_FALSE(
      Identifies({"age", arrow::int64(), JsonOf(60, [](int i) { return absl::StrCat(i); })}));
  EXPECT_FALSE(Identifies({"name", arrow::utf8(), DistinctText(49)}));
  EXPECT_TRUE(Identifies({"name", arrow::utf8(), DistinctText(50)}));
}

TEST(Roles, OfTheChurnTable) {
  SKIP_WITHOUT_DATA("tables/Telco-Customer-Churn.csv");
  const auto source = SourceAt(PublicData("tables/Telco-Customer-Churn.csv"));
  ASSERT_OK_AND_ASSIGN(const Rows rows, Rows::Read(*source, 1 << 30));
  ASSERT_OK_AND_ASSIGN(const std::vector<Role> roles, AssignRoles(rows, 20, {}, TestPool()));
  EXPECT_EQ(roles[0], kIdentifier);
  EXPECT_EQ(roles[rows.schema().GetFieldIndex("TotalCharges")], kNumeric);
  EXPECT_EQ(std::ranges::count(roles, kCategorical), 15);
}

}  // namespace
}  // namespace ballast::table
