#include <stop_token>
#include <string>

#include "absl/strings/str_cat.h"

#include "base/cancellation.h"
#include "core/io/held_memory.h"
#include "core/io/xlsx/number_format.h"
#include "tests/core/io/tables.h"
#include "tests/support/archives.h"
#include "tests/support/status.h"

namespace ballast::io {
namespace {

constexpr auto kInvalid = absl::StatusCode::kInvalidArgument;

// A sheet with the columns x and y, and then those rows.
std::string Sheet(std::string_view rows) {
  return absl::StrCat(
      "<worksheet><sheetData><row r='1'><c t='inlineStr'><is><t>x</t></is></c>"
      "<c t='str'><v>y</v></c></row>",
      rows, "</sheetData></worksheet>");
}

absl::StatusOr<SourcePointer> Open(const WorkbookXml& xml, std::string sheet = "") {
  return OpenBytes(MakeWorkbook(xml), "in.xlsx", {.sheet = std::move(sheet)});
}

TEST(XlsxTest, ReadsEveryKindOfCell) {
  const auto source = Open(
      {.sheets = {{"a", Sheet("<row><c><v>0.10000000000000001</v></c><c t='s'><v>0</v></c></row>"
                              "<row r='4'><c><f>1+1</f><v>2</v></c><c t='s'><v>1</v></c></row>"
                              "<row><c t='s'><v>2</v></c><c t='b'><v>1</v></c></row>"
                              "<row><c t='e'><v>#DIV/0!</v></c><c t='s'><v>1</v></c></row>"
                              "<row><c r='B7' t='str'><f>A1</f><v>x_x0021_</v></c></row>")}},
       .strings = "<sst><si><r><t>a, </t></r><r><t>&quot;b</t></r><rPh><t>hint</t></rPh></si>"
                  "<si><t>é</t></si><si><t>3.5</t></si></sst>"});
  EXPECT_EQ(Show(source), "x:double y:string | 0.1,a, \"b | 2,é | 3.5,TRUE | ~,é | ~,x!");
  EXPECT_EQ(source.value()->stored_format(), Format::kXlsx);
}

TEST(XlsxTest, ACancelledJobDoesNotReadTheSheetToItsEnd) {
  const std::string book = MakeWorkbook({.sheets = {{"a", Sheet("<row><c></row>")}}});
  EXPECT_THAT(OpenBytes(book, "in.xlsx"), IsError(kInvalid, "damaged"));
  std::stop_source stop;
  const CancellationScope scope(stop.get_token());
  const Progress cancel_once_started([&](double /*fraction*/) {
    stop.request_stop();
    return absl::OkStatus();
  });
  EXPECT_THAT(Source::Open({Part::Bytes(book, "in.xlsx")}, {}, TestPool(), cancel_once_started),
              IsError(absl::StatusCode::kCancelled, ""));
}

TEST(XlsxTest, TheSheetCountsAsMemoryThatTheTableHolds) {
  ASSERT_OK_AND_ASSIGN(
      const auto source,
      Open({.sheets = {{"a", Sheet("<row><c><v>1</v></c><c><v>2</v></c></row>")}}}));
  EXPECT_EQ(HeldBytes(*source), std::string_view("x,y\n1,2\n").size());
}

TEST(XlsxTest, StylesTellDatesAndCodesFromQuantities) {
  EXPECT_EQ(Show(Open({.sheets = {{"a", Sheet("<row><c s='1'><v>45306</v></c>"
                                              "<c s='2'><v>2134</v></c></row>")}},
                       .styles = "<styleSheet><numFmts><numFmt numFmtId='164' formatCode='00000'/>"
                                 "</numFmts><cellXfs><xf numFmtId='0'/><xf numFmtId='14'/>"
                                 "<xf numFmtId='164'/></cellXfs></styleSheet>"})),
            "x:date y:string | 2024-01-15,02134");
  const auto spell = [](std::string_view code, double value, bool from_1904 = false) {
    return NumberFormat::Parse(code).Spell(value, from_1904, '.');
  };
  EXPECT_EQ(spell("d/m/yy h:mm", 45306.5), "2024-01-15 12:00:00");
  EXPECT_EQ(spell("yyyy-mm-dd", 43844, /*from_1904=*/true), "2024-01-15");
  EXPECT_EQ(spell("h:mm AM/PM", 0.75), "18:00:00");
  EXPECT_EQ(spell("[h]:mm", 1.25), "1 days 06:00:00");
  for (const char* code : {"General", "0.0%", "0.00E+00", "#,##0 \"days\"", "[Red]0.0\\m",
                           "_-* #,##0.00\\ [$€-407]_-", "#,##0.00 [$USD]"}) {
    EXPECT_EQ(spell(code, 1234.5678), "1234.5678") << code;
  }
}

TEST(XlsxTest, AsksWhichOfSeveralSheets) {
  const std::string one = Sheet("<row><c><v>1</v></c><c><v>2</v></c></row>");
  const std::string other = Sheet("<row><c><v>3</v></c><c><v>4</v></c></row>");
  EXPECT_EQ(Show(Open({.sheets = {{"empty", "<worksheet/>"}, {"a", one}}})),
            "x:int64 y:int64 | 1,2");
  const WorkbookXml both = {.sheets = {{"a", one}, {"b", other}}};
  EXPECT_THAT(Open(both), IsError(kInvalid, "several sheets: 'a', 'b'"));
  EXPECT_EQ(Show(Open(both, "B")), "x:int64 y:int64 | 3,4");
  EXPECT_THAT(Open(both, "c"), IsError(kInvalid, "there is no sheet 'c'"));
}

TEST(XlsxTest, RefusesWhatItCannotKnow) {
  const auto open = [](std::string xml) { return Open({.sheets = {{"a", std::move(xml)}}}); };
  EXPECT_THAT(open(Sheet("<row><c><f>1+1</f><v/></c></row>")),
              IsError(kInvalid, "cell A2 has a formula that was saved without its value"));
  EXPECT_THAT(open(Sheet("<row><c t='s'><v>9</v></c></row>")), IsError(kInvalid, "near A2"));
  EXPECT_THAT(open(Sheet("<row>")), IsError(kInvalid, "damaged"));
  EXPECT_THAT(open("<!DOCTYPE a [<!ENTITY b 'c'>]><a/>"), IsError(kInvalid, "document type"));
  EXPECT_THAT(Convert(OpenBytes("x\n1\n"), "out.xlsx"), IsError(kInvalid, "does not write"));
}

}  // namespace
}  // namespace ballast::io
