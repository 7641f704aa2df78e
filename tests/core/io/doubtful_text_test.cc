// Text that could be misread without anyone noticing.

#include <cmath>
#include <string>

#include "core/io/columns/spelling.h"
#include "core/io/text/numbers.h"
#include "tests/core/io/tables.h"
#include "tests/support/files.h"
#include "tests/support/status.h"

namespace ballast::io {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST(DoubtfulTextTest, AQuotedListDoesNotMakeThousandsOfDecimals) {
  const std::string text = "x,tags\n1.250,\"1,4\"\n2.500,\"2,7\"\n";
  EXPECT_THAT(OpenBytes(text), IsError(absl::StatusCode::kInvalidArgument, "`decimal=,`"));
  EXPECT_EQ(Show(OpenBytes(text, "in.csv", {.decimal = '.'})),
            "x:double tags:string | 1.25,1,4 | 2.5,2,7");
}

TEST(DoubtfulTextTest, RefusesQuotesThatSwallowRows) {
  const std::string text = "n,note,y\n1,a,0\n2,\"open,0\n3,b,1\n4,end\",1\n";
  EXPECT_THAT(OpenBytes(text),
              IsError(absl::StatusCode::kInvalidArgument, "line 3: a quoted cell"));
  EXPECT_EQ(OpenBytes(text, "in.csv", {.quote = '"'}).value()->rows(), 2);
  EXPECT_EQ(OpenBytes(text + "5,\"up\ndown\",0\n").value()->rows(), 3);
  EXPECT_EQ(OpenBytes(text, "in.csv", {.quote = '\0'}).value()->rows(), 4);
  EXPECT_THAT(OpenBytes("n,note,y\n1,\"up,\ndown\",0\n").value()->warnings(), IsEmpty());
}

TEST(DoubtfulTextTest, BackslashesMayBeStated) {
  const std::string path = R"(n,note
1,"c:\\tmp"
)";
  EXPECT_EQ(Show(OpenBytes(path)), R"(n:int64 note:string | 1,c:\\tmp)");
  EXPECT_EQ(Show(OpenBytes(path, "in.csv", {.backslashes = true})),
            R"(n:int64 note:string | 1,c:\tmp)");

  // The second note is not quoted, so its backslash says nothing of the first.
  const std::string both = R"(n,note
1,"c:\tmp"
2,a\"b
)";
  EXPECT_EQ(Show(OpenBytes(both, "in.csv", {.backslashes = false})),
            R"(n:int64 note:string | 1,c:\tmp | 2,a\"b)");
}

TEST(DoubtfulTextTest, WarnsOfNaAmongCodes) {
  const std::string text = "n,region\n1,EU\n2,NA\n3,AS\n";
  EXPECT_THAT(OpenBytes(text).value()->warnings(), ElementsAre(HasSubstr("NA in column 'region'")));
  EXPECT_EQ(Show(OpenBytes(text, "in.csv", {.missing_values = {""}})),
            "n:int64 region:string | 1,EU | 2,NA | 3,AS");
  EXPECT_THAT(CheckLabelSpellings(*OpenBytes(text).value(), 1),
              IsError(absl::StatusCode::kInvalidArgument, "may be a class or a missing label"));
  EXPECT_OK(CheckLabelSpellings(*OpenBytes(text, "in.csv", {.missing_values = {"NA"}}).value(), 1));
  EXPECT_THAT(OpenBytes("n,region\n1,\"EU\"\n2,NA\n").value()->warnings(), IsEmpty());
}

TEST(DoubtfulTextTest, RefusesLabelsThatAreOneFraction) {
  const auto refusal = [](const std::string& labels, const ReadOptions& options = {}) {
    return std::string(
        CheckLabelSpellings(*OpenBytes("y\n" + labels, "in.csv", options).value(), 0).message());
  };
  EXPECT_THAT(refusal("1.1\n1.2\n1.10\n"), HasSubstr("'1.1' and '1.10' are one number"));
  EXPECT_THAT(refusal("1.1\n1.2\n1.10\n", {.memory_limit = 4}), HasSubstr("`text_columns='y'`"));
  EXPECT_THAT(refusal("2,5\n2,50\n", {.decimal = ','}), HasSubstr("'2,5' and '2,50'"));
  EXPECT_EQ(refusal("-1.0\n1\n-1\n+1\n"), "");
  EXPECT_EQ(refusal("1.1\n1.10\n", {.number_columns = {"y"}}), "");
  EXPECT_EQ(refusal("1.10\n1.2\n1.10\n0\n1.0\n"), "");
  EXPECT_EQ(refusal("1.1\n1.10\n", {.text_columns = {"y"}}), "");
}

TEST(DoubtfulTextTest, ADatabasesCountOfRowsIsNoRow) {
  EXPECT_EQ(Show(OpenBytes("x,y\n1,2\n3,4\n(2 rows)\n")), "x:int64 y:int64 | 1,2 | 3,4");
  EXPECT_EQ(Show(OpenBytes("x,y\r\n1,2\r\n\r\n(1 row affected)\r\n")), "x:int64 y:int64 | 1,2");
  EXPECT_THAT(OpenBytes("x,y\n1,2\n3,4\n(2 cows)\n"),
              IsError(absl::StatusCode::kInvalidArgument, "line 4"));
}

TEST(DoubtfulTextTest, CodesStayCodes) {
  EXPECT_EQ(Show(OpenBytes("zip,y\n02134,0\n1E234,1\n")), "zip:string y:int64 | 02134,0 | 1E234,1");
  for (const std::string code : {"0x1F", "12345678901234567890"}) {
    const ScratchFolder folder;
    folder.Write("k=" + code + "/a.csv", "x\n1\n");
    folder.Write("k=31/a.csv", "x\n2\n");
    EXPECT_EQ(Show(OpenPath(folder.path())), "x:int64 k:string | 1," + code + " | 2,31");
  }
}

TEST(DoubtfulTextTest, JoinedFilesMayRepeatTheirByteOrderMark) {
  const std::string file = "\xef\xbb\xbfx,y\n1,2\n3,4\n";
  EXPECT_EQ(Show(OpenBytes(file + file)), "x:int64 y:int64 | 1,2 | 3,4 | 1,2 | 3,4");
}

TEST(DoubtfulTextTest, ZeroKeepsItsSign) {
  EXPECT_TRUE(std::signbit(ParsePlainNumber("-0").value_or(Number()).value));
}

}  // namespace
}  // namespace ballast::io
