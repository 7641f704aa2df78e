// Rows and parts that are not all written alike.

#include <array>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"

#include "core/io/csv/cells.h"
#include "core/io/limits.h"
#include "tests/core/io/tables.h"
#include "tests/support/status.h"

namespace ballast::io {
namespace {

constexpr auto kInvalid = absl::StatusCode::kInvalidArgument;

absl::StatusOr<SourcePointer> OpenParts(const std::vector<std::string>& texts, const char* name) {
  std::vector<Part> parts;
  parts.reserve(texts.size());
  for (const std::string& text : texts) {
    parts.push_back(Part::Bytes(Convert(OpenBytes(text), name).value(), name));
  }
  return Source::Open(std::move(parts), {}, TestPool());
}

TEST(UnevenInputTest, KeepsNoMoreCellsThanATableCanHave) {
  const std::string commas(size_t{10} * kMaxColumns, ',');
  const std::string filled_late = commas + "x,,";
  const std::string filled_early = "x" + commas;
  std::vector<Cell> cells;  // They view the text.
  ASSERT_OK(SplitCells(filled_late, {}, cells));
  EXPECT_EQ(FilledCells(cells), kMaxColumns + 1);
  EXPECT_LT(cells.capacity(), 3 * kMaxColumns);
  ASSERT_OK(SplitCells(filled_early, {}, cells));
  EXPECT_EQ(FilledCells(cells), 1);
  EXPECT_THAT(OpenBytes("a,b\n1,2\n3,4\n" + commas + "x\n"),
              IsError(kInvalid, "has over 100000 cells"));
}

TEST(UnevenInputTest, IgnoresCommasAtTheEndOfArffRows) {
  const std::string header = "@relation r\n@attribute a integer\n@attribute y {p,q}\n@data\n";
  EXPECT_THAT(OpenBytes(header + "1,p,2\n"), IsError(kInvalid, "has 3 cells"));
  EXPECT_THAT(OpenBytes(header + "1\n"), IsError(kInvalid, "has 1 cell"));
  const BatchPointer extra = MakeBatch({arrow::field("n", arrow::int64())}, {"[7, 8]"});
  for (const char* rows : {"1,p,\n3,q,\n", "1,p, , % Note\n3,q\n", "1,p,\n{0 3,1 q}\n"}) {
    ASSERT_OK_AND_ASSIGN(const auto source, OpenBytes(header + rows));
    EXPECT_EQ(Show(source), "a:int64 y:string | 1,p | 3,q");
    const auto schema = source->schema()->AddField(2, extra->schema()->field(0)).ValueOrDie();
    const auto numbers = [&](int64_t first, int64_t count) { return extra->Slice(first, count); };
    ASSERT_OK_AND_ASSIGN(
        const std::string copy,
        WriteBytes({.name = "a.arff", .schema = schema, .source = source},
                   [&](Sink& sink) { return sink.Copy({.extra_columns = numbers}); }));
    EXPECT_EQ(Show(OpenBytes(copy)), "a:int64 y:string n:int64 | 1,p,7 | 3,q,8");
  }
}

TEST(UnevenInputTest, ReadsAnyMixOfLineEndings) {
  constexpr int kMixes = 3 * 3 * 3 * 3;
  for (int mix = 0; mix < kMixes; ++mix) {
    std::string text;
    int rest = mix;
    for (const char* line : {"y,a", "p,1", "\"q\",2", "p,3"}) {
      absl::StrAppend(&text, line, std::array{"\n", "\r", "\r\n"}[rest % 3]);
      rest /= 3;
    }
    EXPECT_EQ(Show(OpenBytes(text)), "y:string a:int64 | p,1 | q,2 | p,3") << text;
    EXPECT_EQ(Convert(OpenBytes(text), "out.csv").value(), text);
  }
}

TEST(UnevenInputTest, ReadsCellsThatWerePastedAfterACr) {
  EXPECT_EQ(Show(OpenBytes("a\r,y\n1\r,p\n2\r,q\n")), "a:int64 y:string | 1,p | 2,q");
}

TEST(UnevenInputTest, NeverCutsTextWithinALineEnding) {
  for (const char quote : {'\0', '"'}) {
    const Syntax syntax = {.quote = quote};
    EXPECT_EQ(WholeRecordBytes("\"a\"\rb\r", syntax), 4);
    EXPECT_EQ(WholeRecordBytes("\"a\"\rb\r\n", syntax), 7);
    EXPECT_EQ(WholeRecordBytes("\"a\"\r\"b\n", syntax), quote == '\0' ? 7 : 4);
  }
}

absl::StatusOr<SourcePointer> OpenTexts(const std::vector<std::string>& texts) {
  std::vector<Part> parts;
  parts.reserve(texts.size());
  for (const std::string& text : texts) {
    parts.push_back(Part::Bytes(text, absl::StrCat(parts.size(), ".csv")));
  }
  return Source::Open(std::move(parts), {}, TestPool());
}

TEST(UnevenInputTest, SkipsALoneEmptyCellAmongSeveralColumns) {
  EXPECT_EQ(Show(OpenBytes("c,x\np,1\n\"\"\nq,2\n")), "c:string x:int64 | p,1 | q,2");
}

TEST(UnevenInputTest, MatchesTheColumnsOfCsvPartsByName) {
  const auto source = OpenTexts({"y,a\n\"p,p\",1\n", "a,b,y\n2,5,q\n", "b,y,a\n6,r,3.50\n\n"});
  EXPECT_EQ(Show(source), "a:double b:int64 y:string | 1,~,p,p | 2,5,q | 3.5,6,r");
  EXPECT_EQ(Convert(source, "out.csv").value(), "a,b,y\n1,,\"p,p\"\n2,5,q\n3.50,6,r\n");
  EXPECT_EQ(Show(OpenTexts({"a,y\n1,p\n", "2,q\n", "y,a\nr,3"})),
            "a:int64 y:string | 1,p | 2,q | 3,r");
  EXPECT_THAT(OpenTexts({"a,y\n1,p\n", "b,y\n2,q\n"}),
              IsError(kInvalid, "1.csv has a column 'b' that 0.csv lacks"));
  EXPECT_THAT(OpenTexts({"a,b,y\n1,2,p\n", "y,a\nq,2\nq,3\nq,4\nr,5,6\n"}),
              IsError(kInvalid, "1.csv: line 5"));
}

TEST(UnevenInputTest, MatchesTheColumnsOfPartsByName) {
  for (const char* name : {"a.parquet", "a.arrow", "a.arrows"}) {
    ASSERT_OK_AND_ASSIGN(const auto source,
                         OpenParts({"y,a\np,1\n", "a,b,y\n2,5,q\n", "b,y,a\n6,r,3.5\n"}, name));
    EXPECT_EQ(Show(source), "a:double b:int64 y:string | 1,~,p | 2,5,q | 3.5,6,r");
    EXPECT_EQ(Show(*ReadAll(*source, {.columns = {{1}}}).value()), "b:int64 | ~ | 5 | 6");
    EXPECT_EQ(Show(OpenBytes(Convert(source, name).value())), Show(source));
    EXPECT_THAT(OpenParts({"a,y\n1,p\n", "b,y\n2,q\n"}, name), IsError(kInvalid, "is 'b'"));
    EXPECT_THAT(OpenParts({"a,y\n1,p\n", "y,a\n2,3\n"}, name), IsError(kInvalid, "one type"));
  }
}

}  // namespace
}  // namespace ballast::io
