// What the first pass over text does to spare work: tasks read their own chunks of a large file,
// and the likely labels are counted.

#include <string>

#include "absl/strings/str_cat.h"
#include "arrow/array/array_base.h"

#include "base/arithmetic.h"
#include "core/io/columns/tally.h"
#include "tests/core/io/tables.h"
#include "tests/support/status.h"

namespace ballast::io {
namespace {

using ::testing::ElementsAre;

constexpr int kRows = 10'000;

// Ten chunks of rows. From `first_broken` on, a row's quoted cell spans many lines.
std::string LargeText(int first_broken, std::string_view ending) {
  const std::string whole(kKiB, 'a');
  std::string broken;
  while (broken.size() < kKiB) absl::StrAppend(&broken, "1,some words", ending);
  std::string text = absl::StrCat("\xef\xbb\xbfid,note,y", ending);
  for (int row = 0; row < kRows; ++row) {
    absl::StrAppend(&text, row, ",\"", row < first_broken ? whole : broken, "\",", row % 2, ending);
  }
  return text;
}

TEST(LargeTextTest, ReadsEveryRowWhereverCellsBeginToSpanLines) {
  for (const char* ending : {"\n", "\r\n", "\r"}) {
    for (const int first_broken : {0, kRows / 2, kRows}) {
      const std::string text = LargeText(first_broken, ending);
      ASSERT_OK_AND_ASSIGN(const SourcePointer source, OpenBytes(text));
      EXPECT_EQ(source->rows(), kRows);
      EXPECT_THAT(FindTally(*source, 2)->counts, ElementsAre(kRows / 2, kRows / 2));
      EXPECT_TRUE(Convert(source, "out.csv").value() == text);
    }
  }
}

TEST(LargeTextTest, NamesTheLineOfTheFirstFault) {
  std::string text = LargeText(kRows, "\n");
  text.insert(text.find("\n7000,") + 1, "1,2,3,4\n");
  EXPECT_THAT(Show(OpenBytes(text)), testing::HasSubstr("in.csv: line 7002: '1,2,3,4' has 4"));
  text.insert(text.find("\n3000,") + 1, "\xff");
  EXPECT_THAT(Show(OpenBytes(text)), testing::HasSubstr("in.csv: line 3002 has bytes"));
}

TEST(TallyTest, CountsEachSpellingOfALabel) {
  for (const SourcePointer& source : {OpenBytes("y,x\n1,5\n1,6\n-1,7\n+1,8\n-1,9\n").value(),
                                      OpenBytes("1 1:5\n1\n-1\n# a\n+1\n-1\n", "in.svm").value()}) {
    const Tally* tally = FindTally(*source, 0);
    ASSERT_NE(tally, nullptr);
    EXPECT_EQ(Show(*arrow::RecordBatch::Make(arrow::schema({source->schema()->field(0)}), 3,
                                             {tally->cells})),
              Show(*MakeBatch({source->schema()->field(0)}, {"[1, -1, 1]"})));
    EXPECT_THAT(tally->counts, ElementsAre(2, 2, 1));
    EXPECT_THAT(tally->first_rows, ElementsAre(0, 2, 3));
  }
}

TEST(TallyTest, IsAbsentWhereItCouldDifferFromAScanOrGrowLarge) {
  std::string many = "x,y\n";
  for (int row = 0; row <= Tally::kMostCells; ++row) absl::StrAppend(&many, "1,", row, "\n");
  const std::string long_cell = "x,y\n1,a\n2," + std::string(Tally::kMostCellBytes + 1, 'a');
  for (const std::string& text : {many, long_cell, std::string("x,y\n1,NA\n2,\"NA\"\n3,a\n")}) {
    const SourcePointer source = OpenBytes(text).value();
    EXPECT_NE(FindTally(*source, 0), nullptr);
    EXPECT_EQ(FindTally(*source, 1), nullptr);
  }
  const SourcePointer source = OpenBytes("x,y\n1,a\n2,b\n").value();
  const auto same = [](const std::shared_ptr<arrow::Array>& cells) { return cells; };
  EXPECT_NE(FindTally(*source, 1), nullptr);
  EXPECT_EQ(FindTally(*source->With({{1, same}}, source->schema()->fields()), 1), nullptr);
}

}  // namespace
}  // namespace ballast::io
