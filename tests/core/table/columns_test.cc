#include "core/table/columns.h"

#include "arrow/type.h"

#include "tests/support/status.h"

namespace ballast::table {
namespace {

constexpr absl::StatusCode kInvalid = absl::StatusCode::kInvalidArgument;

arrow::Schema Numbers(const std::vector<std::string>& names) {
  arrow::FieldVector fields;
  fields.reserve(names.size());
  for (const std::string& name : names) fields.push_back(arrow::field(name, arrow::int64()));
  return arrow::Schema(fields);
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
  EXPECT_THAT(ChooseLabel(schema, "", std::nullopt), IsError(kInvalid, "`label`"));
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

}  // namespace
}  // namespace ballast::table
