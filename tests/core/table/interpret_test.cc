#include "core/table/interpret.h"

#include <functional>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "arrow/type.h"

#include "core/table/classes.h"
#include "core/table/spellings.h"
#include "core/table/survey.h"
#include "tests/core/table/test_tables.h"
#include "tests/support/files.h"
#include "tests/support/status.h"

namespace ballast::table {
namespace {

using ::testing::ElementsAre;
using enum Role;
using Cell = std::function<std::string(int)>;

constexpr absl::StatusCode kInvalid = absl::StatusCode::kInvalidArgument;
constexpr int kRows = 300;

// The column, a quantity and a label.
std::shared_ptr<const io::Source> TableWith(const std::string& name, const Cell& cell,
                                            int rows = kRows) {
  std::string text = name + ",other,y\n";
  for (int i = 0; i < rows; ++i) absl::StrAppend(&text, cell(i), ",", i % 7, ".5,", i % 2, "\n");
  return SourceOf("t.csv", text);
}

Role RoleOf(const std::string& name, const Cell& cell, int rows = kRows) {
  return Interpret(*TableWith(name, cell, rows), 2, {}).value().roles[0];
}

// `values` whole numbers from `first` on, `step` apart, in a scrambled order and over again.
Cell Whole(int64_t first, int values, int64_t step = 1, const std::string& suffix = "") {
  return [=](int i) { return absl::StrCat(first + int64_t{i} * 7919 % values * step, suffix); };
}

Cell Cycle(const std::vector<std::string>& values) {
  return [=](int i) { return values[i % values.size()]; };
}

Cell Except(int row, const std::string& text, const Cell& cell) {
  return [=](int i) { return i == row ? text : cell(i); };
}

TEST(Roles, FollowTypesUnlessStated) {
  const auto source = SourceOf({{"id", arrow::int32(), "[1, 2, 3]"},
                                {"price", arrow::decimal128(5, 2), R"(["1.00", "2.00", "2.50"])"},
                                {"town", arrow::utf8(), R"(["a", "b", "c"])"},
                                {"member", arrow::boolean(), "[true, false, true]"},
                                {"day", arrow::date32(), "[1, 2, 3]"},
                                {"v", arrow::list(arrow::float32()), "[[1], [2], [3]]"},
                                {"y", arrow::int8(), "[0, 1, 0]"}});
  EXPECT_THAT(
      Interpret(*source, 6, {}).value().roles,
      ElementsAre(kIdentifier, kNumeric, kCategorical, kCategorical, kCarried, kNumeric, kLabel));
  const RoleOptions stated = {
      .carry = {"v"}, .categorical = {"id", "5"}, .group = "town", .weight = "price"};
  EXPECT_THAT(
      Interpret(*source, 6, stated).value().roles,
      ElementsAre(kCategorical, kWeight, kGroup, kCategorical, kCategorical, kCarried, kLabel));

  EXPECT_THAT(Interpret(*source, 6, {.carry = {"y"}}), IsError(kInvalid, "label and carried"));
  EXPECT_THAT(Interpret(*source, 6, {.categorical = {"v"}}), IsError(kInvalid, "nested"));
  EXPECT_THAT(Interpret(*source, 6, {.numeric = {"day"}}), IsError(kInvalid, "of type date32"));
  EXPECT_THAT(Interpret(*source, 6, {.group = "x"}), IsError(kInvalid, "no group column"));
}

TEST(Roles, IdentifiersGoByManyNamesAndMayRepeat) {
  for (const char* name : {"ID",
                           "customerID",
                           "PassengerId",
                           "id_client",
                           "trace-uuid",
                           "SK_ID_CURR",
                           "policy_number",
                           "CLIENTNUM",
                           "patient_nbr",
                           "Account No.",
                           "Invoice #",
                           "cc_num",
                           "userid",
                           "movieId",
                           "customer_key",
                           "CustomerCode",
                           "customer",
                           "MRN",
                           "respid",
                           "MOVIEID",
                           "PATNO",
                           "numero_cliente",
                           "referred_by_id",
                           "EmployeeNumber"}) {
    EXPECT_EQ(RoleOf(name, Whole(4000, kRows, 13)), kIdentifier) << name;
    EXPECT_EQ(RoleOf(name, Whole(4000, 100, 13)), kIdentifier) << name;
    EXPECT_EQ(RoleOf(name, Whole(4000, 100, 13, ".0")), kIdentifier) << name;
    EXPECT_EQ(RoleOf(name, Whole(4000, 100, 13, "-K")), kIdentifier) << name;
  }
  EXPECT_EQ(RoleOf("patient_id", Whole(1, 12)), kIdentifier);
  EXPECT_EQ(RoleOf("docket_no", Whole(40'000, kRows, 13)), kIdentifier);
  EXPECT_EQ(RoleOf("id", Cycle({"9007199254740992", "9007199254740993"}), 2), kIdentifier);
  EXPECT_EQ(RoleOf("id", Cycle({""})), kIdentifier);
}

TEST(Roles, QuantitiesAreNoIdentifiers) {
  for (const char* name : {"number_of_calls",
                           "num_children",
                           "paid",
                           "valid",
                           "ACID",
                           "prepaid",
                           "lipid",
                           "maxbid",
                           "thyroid",
                           "idle",
                           "amount",
                           "LOAN",
                           "body_mass_index",
                           "DAYS_ID_PUBLISH",
                           "orders_per_customer_id",
                           "reynolds_number",
                           "größe",
                           "lines_of_code",
                           "distance_to_store",
                           "zip_population",
                           "sales_by_store_id",
                           "Time",
                           "num_customers"}) {
    EXPECT_EQ(RoleOf(name, Whole(3, kRows, 37)), kNumeric) << name;
    EXPECT_EQ(RoleOf(name, Whole(0, 60)), kNumeric) << name;
  }
  EXPECT_EQ(RoleOf("education-num", Whole(1, 16)), kNumeric);
  EXPECT_EQ(RoleOf("order_number", Whole(1, 20)), kNumeric);
  EXPECT_EQ(RoleOf("id_02", Whole(3, 100, 37)), kNumeric);
  EXPECT_EQ(RoleOf("pipe_id", Whole(1, kRows, 1, ".5")), kNumeric);
  EXPECT_EQ(RoleOf("phone", Whole(0, 2)), kNumeric);
}

TEST(Roles, RowCountersAreKnownByTheirValues) {
  for (const char* name : {"seq", "X", "Unnamed: 0", "index"}) {
    EXPECT_EQ(RoleOf(name, Whole(1, kRows)), kIdentifier) << name;
    EXPECT_EQ(RoleOf(name, Whole(1, kRows, 1, ".0")), kIdentifier) << name;
  }
  EXPECT_EQ(RoleOf("index", Whole(60, 80)), kNumeric);
  EXPECT_EQ(RoleOf("age", Whole(1, 60), 60), kNumeric);
  EXPECT_EQ(RoleOf("seq", Whole(1, 49), 49), kNumeric);
  EXPECT_EQ(RoleOf("Unnamed: 0", Whole(0, 100)), kCarried);
  EXPECT_EQ(RoleOf("", Whole(0, 100)), kCarried);
  EXPECT_THAT(Interpret(*TableWith("seq", Whole(1, kRows)), 2, {.carry = {"other"}}).value().roles,
              ElementsAre(kNumeric, kCarried, kLabel));
}

TEST(Roles, CodesAreCategoriesUnlessVeryMany) {
  for (const char* name :
       {"region_id", "admission_type_id", "discharge_disposition_id", "store", "store_nbr", "zip",
        "ZIP Code", "billing_postcode", "Region_Code", "ship_to_zip", "type_of_loan"}) {
    EXPECT_EQ(RoleOf(name, Whole(7, 12, 2)), kCategorical) << name;
    EXPECT_EQ(RoleOf(name, Whole(7, 12, 2, ".0")), kCategorical) << name;
  }
  EXPECT_EQ(RoleOf("store_id", Whole(1, 100)), kCategorical);
  EXPECT_EQ(RoleOf("zip", Whole(10'001, kRows, 97)), kIdentifier);
}

TEST(Roles, DatesAreCarried) {
  for (const char* name : {"signup", "signup_date", "dt"}) {
    EXPECT_EQ(RoleOf(name, Whole(20'240'101, 28)), kCarried) << name;
    EXPECT_EQ(RoleOf(name, Except(3, "0", Whole(20'240'101, 28, 1, ".0"))), kCarried) << name;
    EXPECT_EQ(RoleOf(name, Whole(202'401, 12)), kCarried) << name;
    EXPECT_EQ(RoleOf(name, Whole(20'240'115'093'000, 50)), kCarried) << name;
    EXPECT_EQ(RoleOf(name, Cycle({"2024-01", "2024-02", "NaT"})), kCarried) << name;
  }
  EXPECT_EQ(RoleOf("created_at", Whole(1'700'000'000, kRows, 977)), kCarried);
  EXPECT_EQ(RoleOf("date", Whole(930'101, 28)), kCarried);
  EXPECT_EQ(RoleOf("signup", Except(299, "20240230", Whole(20'240'101, 28))), kNumeric);
  EXPECT_EQ(RoleOf("revenue", Whole(1'700'000'000, kRows, 977)), kNumeric);
  EXPECT_EQ(RoleOf("month", Whole(1, 12)), kNumeric);
}

TEST(Roles, TextIdentifiesIfDistinctOrShapedLikeKeys) {
  const auto words = [](int values) -> Cell {
    return [=](int i) { return absl::StrCat("name ", i % values, " b"); };
  };
  EXPECT_EQ(RoleOf("who", words(49), 49), kCategorical);
  EXPECT_EQ(RoleOf("who", words(50), 50), kIdentifier);
  EXPECT_EQ(RoleOf("who", words(kRows - 2)), kIdentifier);
  EXPECT_EQ(RoleOf("who", words(100)), kCategorical);
  EXPECT_EQ(RoleOf("who", [](int i) { return absl::StrFormat("C%05d", i % 100); }), kIdentifier);
}

TEST(Roles, TextOfAnyFormatIsJudgedByItsCells) {
  const auto text = [](const Cell& cell) {
    return JsonOf(kRows, [&](int i) { return absl::StrCat("\"", cell(i), "\""); });
  };
  const auto source =
      SourceOf({{"charges", arrow::utf8(), text(Except(5, " ", Whole(5, kRows, 3, ".25")))},
                {"seen", arrow::large_utf8(), text(Cycle({"2024-01-15", "2024-01-16"}))},
                {"pclass", arrow::utf8(), text(Whole(1, 3))}});
  EXPECT_THAT(Interpret(*source, std::nullopt, {}).value().roles,
              ElementsAre(kNumeric, kCarried, kCategorical));
}

TEST(Roles, OfTheChurnTable) {
  SKIP_WITHOUT_DATA("tables/Telco-Customer-Churn.csv");
  const auto source = SourceAt(PublicData("tables/Telco-Customer-Churn.csv"));
  const std::vector<Role> roles = Interpret(*source, 20, {}).value().roles;
  EXPECT_EQ(roles[0], kIdentifier);
  EXPECT_EQ(roles[source->schema()->GetFieldIndex("TotalCharges")], kNumeric);
  EXPECT_EQ(std::ranges::count(roles, kCategorical), 15);
}

TEST(StrayCells, AreRefusedUnlessTheRoleIsStated) {
  for (const char* stray : {"12 kg", "unknown", "$51.20", "<5", "1O5", "12%"}) {
    for (const Cell& numbers : {Whole(5, kRows, 3, ".25"), Whole(18, 60), Whole(0, 5)}) {
      const auto source = TableWith("w", Except(290, stray, numbers));
      EXPECT_THAT(Interpret(*source, 2, {}),
                  IsError(kInvalid, absl::StrCat("row 291, column 'w': '", stray, "'")));
      EXPECT_OK(Interpret(*source, 2, {.carry = {"w"}}));
      EXPECT_OK(Interpret(*source, 2, {.categorical = {"w"}}));
      EXPECT_THAT(Interpret(*source, 0, {}), IsError(kInvalid, "--exact-text"));
    }
  }
  EXPECT_THAT(Interpret(*TableWith("w", Whole(5, 100, 1, " kg")), 2, {}), IsError(kInvalid, "kg"));
  const Cell mostly_unknown = [](int i) { return i % 3 > 0 ? "unknown" : absl::StrCat(i, ".5"); };
  EXPECT_THAT(Interpret(*TableWith("w", mostly_unknown), 2, {}), IsError(kInvalid, "row 2,"));
}

TEST(StrayCells, AreNotSeenInCodes) {
  EXPECT_EQ(RoleOf("dependents", Cycle({"0", "1", "2", "3+"})), kCategorical);
  EXPECT_EQ(RoleOf("term", Cycle({"36 months", "60 months"})), kCategorical);
  EXPECT_EQ(RoleOf("chromosome", Except(9, "X", Whole(1, 22))), kCategorical);
  EXPECT_EQ(RoleOf("zip", Except(9, "K1A 0B1", Whole(10'001, 60))), kCategorical);
  EXPECT_EQ(RoleOf("seat", Whole(1, 40, 1, "A")), kCategorical);
  const Cell diagnoses = [](int i) {
    return i % 50 == 0 ? absl::StrCat("V", i) : absl::StrCat(250 + i % 70, ".", i % 2);
  };
  EXPECT_EQ(RoleOf("cause", diagnoses), kCategorical);
}

TEST(Totals, AreRefusedOnlyAsTheLastRowAndAlone) {
  const Cell towns = Cycle({"Bern", "Chur"});
  const auto source = TableWith("town", Except(kRows - 1, "Total", towns));
  EXPECT_THAT(Interpret(*source, 2, {}), IsError(kInvalid, "row 300, the last, looks like totals"));
  EXPECT_OK(Interpret(*source, 2, {.categorical = {"town"}}));
  EXPECT_EQ(RoleOf("town", Except(7, "Total", towns)), kCategorical);
  EXPECT_EQ(RoleOf("loss", Cycle({"partial", "total"})), kCategorical);
}

TEST(Survey, StaysBoundedAndStillSeesTheLastCell) {
  constexpr int kMany = 150'000;
  const auto source = TableWith("w", Except(kMany - 1, "12 kg", Whole(1, kMany)), kMany);
  const ColumnSurvey survey = SurveyColumns(*source, {0}, {}).value().front();
  EXPECT_FALSE(survey.complete);
  EXPECT_LT(survey.distinct(), kMany);
  EXPECT_EQ(survey.cells_per_value(), 1);
  EXPECT_THAT(Interpret(*source, 2, {}), IsError(kInvalid, "row 150000, column 'w': '12 kg'"));
}

// The classes of a label with these cells.
absl::StatusOr<std::vector<std::string>> ClassesOf(const std::vector<std::string>& labels) {
  const auto source = SourceOf(
      {{"y", arrow::utf8(), JsonOf(labels.size(), [&](int i) { return '"' + labels[i] + '"'; })}});
  const absl::StatusOr<Interpretation> read = Interpret(*source, 0, {});
  if (!read.ok()) return read.status();
  return CountClasses(*read->source, 0).value().names.values();
}

TEST(Spellings, TheCommonestStandsForAllInAnyOrder) {
  EXPECT_THAT(ClassesOf({"yes", "Yes", "no", "Yes", " YES\u00a0", "NO", "no"}).value(),
              ElementsAre("Yes", "no"));
  EXPECT_THAT(ClassesOf({"Zu\u0308rich", "ZÜRICH", "Zürich", "Zürich"}).value(),
              ElementsAre("Zürich"));
  EXPECT_THAT(ClassesOf({"yes", "Yes ", "Yes"}).value(), ElementsAre("Yes"));
  EXPECT_THAT(ClassesOf({"Yes", "Yes ", "yes"}).value(), ElementsAre("Yes"));
  EXPECT_THAT(ClassesOf({"a ", "a", "é", "e"}).value(), ElementsAre("a", "é", "e"));
}

TEST(Spellings, SymbolsThatDifferInCaseAreRefused) {
  for (const auto& labels : std::vector<std::vector<std::string>>{
           {"a", "A"}, {"Ω", "ω"}, {"b1", "B1"}, {"AA", "Aa"}, {"MW", "mW"}, {"aB3x", "Ab3X"}}) {
    EXPECT_THAT(ClassesOf(labels), IsError(kInvalid, "--exact-text")) << labels[0];
  }
}

TEST(Spellings, AVocabularyThatKeepsThemApartIsNotFolded) {
  Vocabulary known;
  for (const char* value : {"Yes", "No"}) known.Add(value);
  EXPECT_EQ(FoldedLookup(known).Find(" NO"), 1);
  known.Add("yes");
  EXPECT_EQ(FoldedLookup(known).Find("yes"), 2);
  EXPECT_EQ(FoldedLookup(known).Find("YES"), kUnseen);
  EXPECT_EQ(FoldedLookup(known).Find("NO"), kUnseen);
}

}  // namespace
}  // namespace ballast::table
