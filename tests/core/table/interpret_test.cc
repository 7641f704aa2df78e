#include "core/table/roles/interpret.h"

#include <functional>
#include <string>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/substitute.h"
#include "arrow/type.h"

#include "core/table/classes.h"
#include "core/table/roles/survey.h"
#include "core/table/value_matcher.h"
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

TEST(Roles, IdsOfThingsThatRepeatWellAreCategories) {
  for (const char* name : {"occupation_id", "breed_id", "topicId"}) {
    EXPECT_EQ(RoleOf(name, Whole(1, 59), 1500), kCategorical) << name;
  }
  for (const char* name : {"customer_id", "session_id", "farmer_id", "machineID"}) {
    EXPECT_EQ(RoleOf(name, Whole(1, 59), 1500), kIdentifier) << name;
  }
}

TEST(Roles, SmallNumbersOfEventsAreCounts) {
  for (const char* name : {"order_num", "transaction_num", "card_num", "visitNumber"}) {
    EXPECT_EQ(RoleOf(name, Whole(2, 23)), kNumeric) << name;
    EXPECT_EQ(RoleOf(name, Whole(3, 37)), kNumeric) << name;
    EXPECT_EQ(RoleOf(name, Whole(25, 60), 1500), kNumeric) << name;
    EXPECT_EQ(RoleOf(name, Whole(5000, 23)), kIdentifier) << name;
    EXPECT_EQ(RoleOf(name, Whole(1, 100)), kIdentifier) << name;
  }
}

// `values` different words, over and over.
Cell Words(int values) {
  return [=](int i) {
    return absl::StrFormat("%can %cox", 'A' + i % values / 26, 'A' + i % values % 26);
  };
}

TEST(Roles, ManyPeopleOrUnitsAreIdentifiersAndFewAreCategories) {
  for (const char* name : {"name", "customer_name", "FullName", "CUSTNAME", "company", "HHID",
                           "msno", "unit_number", "engine_no", "device", "driver_name"}) {
    EXPECT_EQ(RoleOf(name, Words(80), 640), kIdentifier) << name;
    EXPECT_EQ(RoleOf(name, Whole(1000, 80, 7), 640), kIdentifier) << name;
    EXPECT_EQ(RoleOf(name, Whole(1, 80), 1600), kIdentifier) << name;
    EXPECT_EQ(RoleOf(name, Words(12)), kCategorical) << name;
  }
  for (const char* name : {"Surname", "last_name", "city", "product_name", "job"}) {
    EXPECT_EQ(RoleOf(name, Words(80), 640), kCategorical) << name;
  }
  EXPECT_EQ(RoleOf("device", Whole(1, 12)), kCategorical);
  for (const char* name : {"engine", "unit_3", "units", "unit_price", "company_size"}) {
    EXPECT_EQ(RoleOf(name, Whole(1000, 80, 7)), kNumeric) << name;
  }
}

TEST(Roles, RepeatingHashesAndKeysIdentifyUnderAnyName) {
  const auto hex = [](int i) {
    return absl::StrFormat("%016x", (i % 80 + 1) * 0x9E3779B97F4A7C15);
  };
  const auto base64 = [&](int i) { return absl::Base64Escape(hex(i) + hex(i + 1)); };
  const auto email = [](int i) { return absl::StrCat("a", i % 80, "@example.org"); };
  const auto user = [](int i) { return absl::StrCat("user_", i % 80); };
  const auto key = [](int i) { return absl::StrCat("C", 9'999'960 + i % 80); };
  for (const Cell& cell : std::vector<Cell>{hex, base64, email, user, key}) {
    EXPECT_EQ(RoleOf("who", cell, 1600), kIdentifier) << cell(0);
  }
  EXPECT_EQ(RoleOf("anon_id", base64, 1600), kIdentifier);
  const auto model = [](int i) { return absl::StrCat("galaxy_note_plus_", i % 80); };
  EXPECT_EQ(RoleOf("model", model), kCategorical);
}

TEST(Roles, DatesInWordsAndCompactTimesAreCarried) {
  for (const char* date :
       {"Dec-2011", "dec-11", "15 Jan 2024", "Jan 15, 2024", "Sept 2020", "2011-Dec", "15JAN2024",
        "March 3rd, 2021", "Mon Jan 15 09:30:00 EST 2024", "03/2021", "20141013T000000",
        "20141013T0930Z"}) {
    const std::string quoted = absl::StrCat("\"", date, "\"");
    EXPECT_EQ(RoleOf("issued", Cycle({quoted, "2024-01-15"})), kCarried) << date;
  }
  for (const char* other : {"may", "Marvel 2", "DEC-7001", "Jan-Mar 2020", "20141313T000000"}) {
    EXPECT_EQ(RoleOf("issued", Cycle({other, "2024-01-15"})), kCategorical) << other;
  }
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
  EXPECT_EQ(RoleOf("wait", Cycle({"1 days 02:30:00", "-1 days +23:59:59.500"})), kCarried);
  EXPECT_EQ(RoleOf("wait", Cycle({"2 days ago", "3 days ago"})), kCategorical);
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
              ElementsAre(kNumeric, kCarried, RoleOf("pclass", Whole(1, 3))));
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
  for (const char* stray : {"12 kg", "unknown", "<5", "1O5"}) {
    for (const Cell& numbers : {Whole(5, kRows, 3, ".25"), Whole(18, 60), Whole(0, 5)}) {
      const auto source = TableWith("w", Except(290, stray, numbers));
      EXPECT_THAT(Interpret(*source, 2, {}),
                  IsError(kInvalid, absl::StrCat("row 291, column 'w': '", stray, "'")));
      EXPECT_OK(Interpret(*source, 2, {.carry = {"w"}}));
      EXPECT_OK(Interpret(*source, 2, {.categorical = {"w"}}));
      EXPECT_THAT(Interpret(*source, 0, {}), IsError(kInvalid, "`exact_text`"));
    }
  }
  EXPECT_THAT(Interpret(*TableWith("w", Whole(5, 100, 1, " kg")), 2, {}), IsError(kInvalid, "kg"));
  const Cell mostly_unknown = [](int i) { return i % 3 > 0 ? "unknown" : absl::StrCat(i, ".5"); };
  EXPECT_THAT(Interpret(*TableWith("w", mostly_unknown), 2, {}), IsError(kInvalid, "row 2,"));
}

TEST(StrayCells, AnAmountIsNoneUnlessItsScaleIsInDoubt) {
  EXPECT_EQ(RoleOf("w", Except(290, "$51.20", Whole(5, kRows, 3, ".25"))), kNumeric);
  EXPECT_EQ(RoleOf("w", Except(290, "12%", Whole(18, 60))), kNumeric);
  EXPECT_THAT(Interpret(*TableWith("w", Except(290, "12%", Whole(0, 40, 1, ".25"))), 2, {}),
              IsError(kInvalid, "differ in their decimal mark, unit or sign"));
  for (const char* form : {"$0.5%", "USD $0", "EUR$0", "Rs. $0", "$0GBP", "$$$0"}) {
    EXPECT_EQ(RoleOf("w", [&](int i) { return absl::Substitute(form, 500 + 7 * i % 997); }),
              kNumeric)
        << form;
  }
}

TEST(StrayCells, AColumnOfMeasuresIsToLoseItsUnit) {
  for (const char* form : {"$0.5 kg", "$0km"}) {
    const auto source = TableWith("w", [&](int i) { return absl::Substitute(form, 500 + 7 * i); });
    EXPECT_THAT(Interpret(*source, 2, {}),
                IsError(kInvalid, "numbers; remove the unit or sign from its cells, or, if"))
        << form;
    EXPECT_OK(Interpret(*source, 2, {.carry = {"w"}}));
  }
  EXPECT_EQ(RoleOf("w", [](int i) { return absl::StrCat("rs", 500 + 7 * i); }), kIdentifier);
}

TEST(StrayCells, ARareOpenEndIsACategory) {
  for (const char* end : {"4+", "10+", ">3", ">= 4", "<1", "4 or more"}) {
    EXPECT_EQ(RoleOf("dependents", Except(9, end, Whole(1, 3))), kCategorical) << end;
  }
  EXPECT_THAT(Interpret(*TableWith("w", Except(9, "2+", Whole(1, 6))), 2, {}),
              IsError(kInvalid, "`missing_values='2+'`"));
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
    EXPECT_THAT(ClassesOf(labels), IsError(kInvalid, "`exact_text`")) << labels[0];
  }
}

TEST(Spellings, AVocabularyThatKeepsThemApartIsNotFolded) {
  Vocabulary known;
  for (const char* value : {"Yes", "No"}) known.Add(value);
  EXPECT_EQ(ValueMatcher(known, {}).Find(" NO"), 1);
  known.Add("yes");
  EXPECT_EQ(ValueMatcher(known, {}).Find("yes"), 2);
  EXPECT_EQ(ValueMatcher(known, {}).Find("YES"), kUnseen);
  EXPECT_EQ(ValueMatcher(known, {}).Find("NO"), kUnseen);
}

}  // namespace
}  // namespace ballast::table
