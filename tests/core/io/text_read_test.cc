#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

#include "core/io/columns/column_tags.h"
#include "core/io/limits.h"
#include "tests/core/io/tables.h"
#include "tests/support/status.h"

namespace ballast::io {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr auto kInvalid = absl::StatusCode::kInvalidArgument;

std::string Read(std::string text, const ReadOptions& options = {}) {
  return Show(OpenBytes(std::move(text), "in", options));
}

std::vector<std::string> Warnings(std::string text) {
  return OpenBytes(std::move(text)).value()->warnings();
}

std::string Repeat(std::string_view text, int times) {
  std::string all;
  for (int i = 0; i < times; ++i) all += text;
  return all;
}

TEST(DelimitedTest, ReadsOneTableHoweverItWasSaved) {
  for (const std::string& text : {
           "x,n,y\n1.5,2,a\n-3,4,b\n"s,
           "x,n,y\r\n1.5,2,a\r\n-3,4,b"s,
           "x,n,y\r1.5,2,a\r-3,4,b\r"s,
           "x,n,y\r\r\n1.5,2,a\r\r\n-3,4,b\n\x1a"s,
           "\xef\xbb\xbfx,n,y\n1.5,2,a\n-3,4,b\n"s,
           "x;n;y\n1,5;2;a\n-3;4;b\n"s,
           "x\tn\ty\n1.5\t2\ta\n-3\t4\tb\n"s,
           "x|n|y\n1.5|2|a\n-3|4|b\n"s,
           "x n y\n1,5 2 a\n-3 4 b\n"s,
           "   x   n y\n 1.5 \t 2 a  \n  -3   4 b\n"s,
           "x, n , y\n1.5, 2 , a \n-3, +4 , b\n"s,
           "\"x\",\"n\",\"y\"\n\"1.5\",\"2\",\"a\"\n\"-3\",\"4\",\"b\"\n"s,
           "x,n,y\n\f1.5,2\v,a\v\n\f\n-3,4,\fb,\v\v\n"s,
           "x,n,y\n1.5,2,'a'\n-3,4,'b'\n"s,
           "x,n,y\n\"1,5\",2,a\n-3,4,b\n"s,
           "x,n,y\n15e-1,2,a\n\u22123,4,b\n"s,
           "x,n,y\n1.5,2,a\n(3.0),4,b\n"s,
           "\n\nx,n,y\n\n1.5,2,a\n  \n,,\n-3,4,b\n,,\n"s,
           "x,n,y,,\n1.5,2,a,,\n-3,4,b,,\n"s,
           "x,n,y\n1.5,2,a,\n-3,4,b,\n"s,
           "x,n,y,\n1.5,2,a\n-3,4,b\n"s,
           "x,n,y\n1.5,2,a,,\n-3,4,b\n"s,
           "x,n,y,,\n1.5,2,a\n-3,4,b, ,\"\",\n"s,
           "Report\nx;n;y;\n1,5;2;a;;\n-3;4;b;;;\n"s,
           "x,n,y\n\"\",\"\",\"\"\n1.5,2,a\n, \"\",\n-3,4,b\n"s,
           "x n y\n1.5 2 a\n\"\" \"\" \"\"\n-3 4 b\n"s,
           "x,n,y\n1.5,2,a\nx,n,y\n-3,4,b\n"s,
           "sep=x\nx;n;y\n1.5;2;a\n-3;4;b\n"s,
           "sep=;\nx;n;y\n1.5;2;a\n-3;4;b\n"s,
           "Report\nx,n,y\n1.5,2,a\n-3,4,b\n"s,
           "Report,,\n,,\nx,n,y\n1.5,2,a\n-3,4,b\n"s,
           "# Exported: 2021-01-23\n# By: me, you\nx,n,y\n1.5,2,a\n-3,4,b\n"s,
           "# x,n,y\n1.5,2,a\n-3,4,b\n"s,
           "Inputs,Inputs,Output\nx,n,y\n1.5,2,a\n-3,4,b\n"s,
           "x,n,y\nkg,cm,\n1.5,2,a\n-3,4,b\n"s,
           "x,n,y\n-,-,\n1.5,2,a\n-3,4,b\n"s,
           "```csv\nx,n,y\n1.5,2,a\n-3,4,b\n```\n"s,
       }) {
    EXPECT_EQ(Read(text), "x:double n:int64 y:string | 1.5,2,a | -3,4,b") << text;
  }
}

TEST(DelimitedTest, AQuoteWithinACellHidesNoLineEnding) {
  EXPECT_EQ(Read("a,b\n5\" disk,1\n\"x\ry\rz\",2\n"), "a:string b:int64 | 5\" disk,1 | x\ry\rz,2");
  EXPECT_EQ(Read("a,b\r5\" disk,1\r\"w\nx\ny\nz\",2\r"),
            "a:string b:int64 | 5\" disk,1 | w\nx\ny\nz,2");
}

TEST(DelimitedTest, AMarkBeforeAnExponentIsDecimal) {
  EXPECT_EQ(Read("x;y\n1.125e+1;a\n3;b\n"), "x:double y:string | 11.25,a | 3,b");
  EXPECT_EQ(Read("x,y\n\"1,125E1\",a\n3,b\n"), "x:double y:string | 11.25,a | 3,b");
  EXPECT_EQ(Read("x;y\n1.125e1;0,5\n3;2,5\n"), "x:double y:double | 11.25,0.5 | 3,2.5");
}

TEST(DelimitedTest, FindsWhetherThereIsAHeader) {
  EXPECT_EQ(Read("1,2,a\n3,4,b\n"),
            "column_1:int64 column_2:int64 column_3:string | 1,2,a | 3,4,b");
  EXPECT_EQ(Read("?,2\n3,4\n"), "column_1:int64 column_2:int64 | ~,2 | 3,4");
  EXPECT_EQ(Read("?,,a\n3,4,b\n"), "column_1:int64 column_2:int64 column_3:string | ~,~,a | 3,4,b");
  EXPECT_EQ(Read("red,yes\nblue,no\nred,no\n"),
            "column_1:string column_2:string | red,yes | blue,no | red,no");
  EXPECT_EQ(Read("hue,y\nblue,no\nred,no\n"), "hue:string y:string | blue,no | red,no");
  EXPECT_EQ(Read("0,1,2\n.5,.7,1\n"), "0:double 1:double 2:int64 | 0.5,0.7,1");
  EXPECT_EQ(Read("400,410,y\n.5,.7,1\n"), "400:double 410:double y:int64 | 0.5,0.7,1");
  EXPECT_THAT(Warnings("0,1,2\n.5,.7,1\n"), ElementsAre(HasSubstr("`header=false`")));
  EXPECT_EQ(Read("a,b\n"), "a:double b:double");
  EXPECT_EQ(Read("city\nNew York\nLos Angeles\n"), "city:string | New York | Los Angeles");
}

TEST(DelimitedTest, LosesNoRowThatResemblesAHeader) {
  EXPECT_EQ(OpenBytes("none,red,no\n1,red,no\n2,blue,no\n3,red,yes\n").value()->rows(), 4);
  EXPECT_THAT(Warnings("x,y\n1,y\n2,n\n"), ElementsAre(HasSubstr("`header=false`")));
  EXPECT_EQ(OpenBytes("a,b,y\nnone,none,no\n1,2,no\n3,4,yes\n").value()->rows(), 3);
  EXPECT_EQ(OpenBytes("0,1,2\n5,5,5\n0,1,2\n").value()->rows(), 2);
}

TEST(DelimitedTest, OnlyEmptyCellsMayBeUneven) {
  const std::string text = "5,6,x\n3,4,y,,\n" + Repeat("5,6,z,\n", 500);
  ASSERT_OK_AND_ASSIGN(const SourcePointer source, OpenBytes(text));
  EXPECT_EQ(Show(*ReadAll(*source, {.columns = std::vector{2}, .end_row = 3}).value()),
            "column_3:string | x | y | z");
  EXPECT_THAT(source->warnings(), IsEmpty());
  EXPECT_THAT(Warnings(text + "7,8,,\n"),
              ElementsAre(HasSubstr("line 2 has 5 cells, and other rows 3")));
  EXPECT_THAT(Warnings("a,b\n1,2,\n3,4,\n"), IsEmpty());
  EXPECT_THAT(OpenBytes(text + "7,8\n"), IsError(kInvalid, "line 503: '7,8' has 2 cells"));
  EXPECT_EQ(OpenBytes(text + "7,8,z,\" \"\n").value()->schema()->num_fields(), 3);
  EXPECT_THAT(OpenBytes(text + "7,8,z,,9\n"), IsError(kInvalid, "line 503"));
  EXPECT_THAT(OpenBytes("a,b,c\n1,2,\n3,4\n"), IsError(kInvalid, "line 3: '3,4' has 2 cells"));
}

TEST(DelimitedTest, EmptyQuotesAreARowOnlyAlone) {
  EXPECT_EQ(Read("a\n1\n\"\"\n2\n"), "a:int64 | 1 | ~ | 2");
  EXPECT_EQ(Read("a,b\n1,x\n\"\",\"\"\"\"\n2,y\n"), "a:int64 b:string | 1,x | ~,\" | 2,y");
}

TEST(DelimitedTest, TellsRowNamesFromFeatures) {
  const auto has_row_names = [](const std::string& text) {
    return HasTag(*OpenBytes(text).value()->schema()->field(0), ColumnTag::kRowIndex);
  };
  for (const std::string text :
       {"\"x\" \"y\"\n\"1\" 0.5 \"a\"\n\"2\" 1.5 \"b\"\n\"3\" NA \"a\"\n",
        "x\ty\n1\t0.5\ta\n2\t1.5\tb\n3\tNA\ta\n", ",x,y\n1,0.5,a\n2,1.5,b\n3,,a\n"}) {
    EXPECT_EQ(Read(text), "column_1:int64 x:double y:string | 1,0.5,a | 2,1.5,b | 3,~,a");
    EXPECT_TRUE(has_row_names(text)) << text;
  }
  const std::string cars = "kind,y\nFiat,small,1\nVolvo,large,0\nNA,large,0\n";
  EXPECT_EQ(Read(cars),
            "column_1:string kind:string y:int64 | Fiat,small,1 | Volvo,large,0 | ~,large,0");
  EXPECT_TRUE(has_row_names(cars));

  // Here the names are the only numbers.
  for (const std::string text :
       {",x,y\n1,red,a\n2,red,b\n3,tan,a\n", "x y\n1 red a\n2 red b\n3 tan a\n",
        "\"\",\"x\",\"y\"\n\"1\",\"red\",\"a\"\n\"2\",\"red\",\"b\"\n\"3\",\"tan\",\"a\"\n"}) {
    EXPECT_EQ(Read(text), "column_1:int64 x:string y:string | 1,red,a | 2,red,b | 3,tan,a");
    EXPECT_TRUE(has_row_names(text)) << text;
  }
  EXPECT_EQ(Read(",red,a\n2,red,b\n3,tan,a\n"),
            "column_1:int64 column_2:string column_3:string | ~,red,a | 2,red,b | 3,tan,a");

  for (const std::string text : {",ann,x\n34,bob,y\n51,cat,y\n", ",a,b\n0,a,b\n1,c,d\n2,c,b\n"}) {
    EXPECT_THAT(Warnings(text), ElementsAre(HasSubstr("`header=false`")));
  }

  EXPECT_TRUE(has_row_names(",x,y\n1,0.5,a\n1,1.5,b\n"));
  EXPECT_FALSE(has_row_names(",x,y\n0.5,0.5,a\n0.5,1.5,b\n"));
  EXPECT_FALSE(has_row_names("1,0.5,a\n2,1.5,b\n3,1.5,b\n"));
  for (const std::string rows : {"1,2,3\n4,5,6\n7,8,9\n", "0.5,2,3\n1.5,5,6\n", "u,2,3\nu,5,6\n"}) {
    EXPECT_THAT(OpenBytes("a,b\n" + rows), IsError(kInvalid, "has 3 cells but the header has 2"));
  }
}

TEST(DelimitedTest, NamesEveryColumnOnce) {
  EXPECT_EQ(Read("\"# of x\",y\n1,2\n"), "# of x:int64 y:int64 | 1,2");
  EXPECT_EQ(Read(",a,a,a_2\n1,2,3,4\n"), "column_1:int64 a:int64 a_3:int64 a_2:int64 | 1,2,3,4");
}

TEST(DelimitedTest, OptionsOverrideGuesses) {
  EXPECT_EQ(Read("1,2\n3,4\n", {.header = true}), "1:int64 2:int64 | 3,4");
  EXPECT_EQ(Read("a,b\n3,4\n", {.header = false}), "column_1:string column_2:string | a,b | 3,4");
  EXPECT_EQ(Read("a;b,c\n1;2,3\n", {.delimiter = ','}), "a;b:string c:int64 | 1;2,3");
  EXPECT_EQ(Read("1,2\na,b\n3,4\n", {.skip_lines = 1}), "a:int64 b:int64 | 3,4");
  EXPECT_EQ(Read("a,b\n\"x,1\n", {.quote = '\0'}), "a:string b:int64 | \"x,1");
  EXPECT_EQ(Read("a,b\n-200,NA\n1,x\n", {.missing_values = {"-200"}}),
            "a:int64 b:string | ~,NA | 1,x");
  EXPECT_EQ(Read("a,b\n1.10,007\n", {.text_columns = {"a"}, .number_columns = {"b"}}),
            "a:string b:int64 | 1.10,7");
  EXPECT_THAT(Read("a,b\n1,x\n", {.number_columns = {"b"}}), HasSubstr("line 2: 'x' is not a"));
  EXPECT_THAT(Read("a,b\n1,x\n", {.text_columns = {"c"}}), HasSubstr("no column 'c'"));
  EXPECT_THAT(Read("a,b\n1,x\n", {.delimiter = '\n'}), HasSubstr("`delimiter` must"));
}

TEST(DelimitedTest, ReadsQuotedCells) {
  EXPECT_EQ(Read("a,b\n\"x,\"\"y\"\"\nz\",1\n5\" nail,2\n\"Big\" Al,3\n\" NA\",4\n\"NA\",5\n"),
            "a:string b:int64 | x,\"y\"\nz,1 | 5\" nail,2 | \"Big\" Al,3 |  NA,4 | NA,5");
  EXPECT_EQ(Read("a,b\n\"say \\\"hi, you\\\"\",1\n"), "a:string b:int64 | say \"hi, you\",1");
  EXPECT_EQ(Read("a,b\n\"C:\\\",1\n"), "a:string b:int64 | C:\\,1");
  // Line breaks within cells may be of the other kind, and the commoner.
  EXPECT_EQ(Read("a,b\r\"w\nx\ny\nz\",1\r"), "a:string b:int64 | w\nx\ny\nz,1");
  EXPECT_EQ(Read("a,b\n\"w\rx\ry\rz\",1\n"), "a:string b:int64 | w\rx\ry\rz,1");
  EXPECT_EQ(Read("a,b\n'tis,1\nboys',2\n"), "a:string b:int64 | 'tis,1 | boys',2");
}

TEST(DelimitedTest, ReadsMissingCells) {
  EXPECT_EQ(Read("a,b\n1,x\n?,?\nNA,-\n ,None\n#DIV/0!,N/A\nnan,y\ninf,\n"),
            "a:double b:string | 1,x | ~,~ | ~,- | ~,None | ~,~ | ~,y | inf,~");
  EXPECT_EQ(Read("\"a\",\"b\"\n\"1\",\"x\"\n\"\",\"?\"\n"), "a:int64 b:string | 1,x | ~,~");
}

TEST(DelimitedTest, KeepsCodesAndDatesAsText) {
  EXPECT_EQ(Read("zip,card,day,at\n02134,123456789012345678901,2024-01-31,18:00\n"
                 "90210,5,31 Jan 2024,2024-01-31T18:00:00Z\n"),
            "zip:string card:string day:date at:date | 02134,123456789012345678901,2024-01-31,18:00"
            " | 90210,5,31 Jan 2024,2024-01-31T18:00:00Z");
  EXPECT_EQ(Read("a\n9007199254740993\n"), "a:int64 | 9007199254740993");
  EXPECT_EQ(Read("a\n1e999\n-1e-999\n"), "a:double | inf | -0");
}

TEST(DelimitedTest, ReadsGroupedDigitsOrAsks) {
  EXPECT_EQ(Read("a,b\n\"1,234.5\",\"1,000\"\n"), "a:double b:int64 | 1234.5,1000");
  EXPECT_EQ(Read("a;b;c\n1.234,5;1.000;1\u00a0234\n"),
            "a:double b:int64 c:int64 | 1234.5,1000,1234");
  EXPECT_EQ(Read("a,b\n1.234,x\n"), "a:double b:string | 1.234,x");
  EXPECT_THAT(OpenBytes("a;b\n7;x\n1,234;y\n"), IsError(kInvalid, "line 3: '1,234' in column 'a'"));
  EXPECT_EQ(Read("a;b\n1,234;x\n", {.decimal = ','}), "a:double b:string | 1.234,x");
  EXPECT_EQ(Read("a;b\n1,234;x\n", {.decimal = '.'}), "a:int64 b:string | 1234,x");
}

TEST(DelimitedTest, WarnsOfWhatItSkips) {
  EXPECT_THAT(Warnings("a,b\n1,x\n2,y\n"), IsEmpty());
  EXPECT_THAT(Warnings("# Made today\na,b\n1,2\n"), IsEmpty());
  EXPECT_THAT(Warnings("Report\na,b\n1,2\n"), ElementsAre(HasSubstr("start at line 2")));
}

TEST(DelimitedTest, TypesComeFromTheWholeFile) {
  const std::string text = "a,b,c\n" + Repeat("1,2,\"x\ny\"\n", 300'000) + "0.5,late,z\n";
  ASSERT_OK_AND_ASSIGN(const SourcePointer source, OpenBytes(text));
  EXPECT_EQ(Show(*ReadAll(*source, {.begin_row = 299'999}).value()),
            "a:double b:string c:string | 1,2,x\ny | 0.5,late,z");
  EXPECT_THAT(OpenBytes(text, "in.csv", {.number_columns = {"b"}}),
              IsError(kInvalid, "line 600002"));
}

TEST(DelimitedTest, NamesTheLineOfAFault) {
  EXPECT_THAT(OpenBytes("a,b\n1,2\n\n3\n"),
              IsError(kInvalid, "in.csv: line 4: '3' has 1 cell but"));
  EXPECT_THAT(OpenBytes("a,b\n1,2,3\n4,5,6\n"), IsError(kInvalid, "line 2: '1,2,3' has 3 cells"));
  EXPECT_THAT(OpenBytes("1,2\n1,2,3\n4,5,6\n"), IsError(kInvalid, "line 1: '1,2' has 2 cells"));
  EXPECT_THAT(OpenBytes("a,b\n1,2\n3,\"x\n4,5\n"), IsError(kInvalid, "line 3: the quote"));
  EXPECT_THAT(OpenBytes("a,b\n1,\"x\n2,\"y\"\n"), IsError(kInvalid, "line 2: the quote"));
  EXPECT_THAT(OpenBytes("a,b\n" + Repeat("10,20\n", 400'000) + "1,2,3\n4\n"),
              IsError(kInvalid, "line 400002"));
  EXPECT_THAT(OpenBytes(" \n"), IsError(kInvalid, "in.csv: line 1: the file is empty"));
}

TEST(DelimitedTest, RefusesWhatIsNoTable) {
  EXPECT_THAT(OpenBytes("PK\x03\x04...."), IsError(kInvalid, "zip archive"));
  EXPECT_THAT(OpenBytes("\xd0\xcf\x11\xe0...."), IsError(kInvalid, "Excel"));
  EXPECT_THAT(OpenBytes("\x01\x02\x03\x04\x05"), IsError(kInvalid, "binary"));
}

TEST(DelimitedTest, KeepsToItsLimits) {
  constexpr auto kOutOfRange = absl::StatusCode::kOutOfRange;
  EXPECT_THAT(OpenBytes(Repeat("1,", kMaxColumns) + "1\n"), IsError(kOutOfRange, "100001 columns"));
  EXPECT_THAT(OpenBytes(Repeat("1,2\n", 100) + "\"" + std::string(kMaxRecordBytes, '\n')),
              IsError(kOutOfRange, "line 101: the row is longer"));
}

TEST(LibsvmTest, ReadsEveryFormOfRow) {
  ASSERT_OK_AND_ASSIGN(
      const SourcePointer source,
      OpenBytes("# c\n+1 qid:7 0:1 3:-2.5e0 # c\r\n\n-1\r\n0.7\t2000000000:+1 ", "a.txt"));
  EXPECT_EQ(Show(source),
            "label:double features:vector | 1,<2000000001> 0:1 3:-2.5 | -1,<2000000001>"
            " | 0.7,<2000000001> 2000000000:1");
  EXPECT_EQ(source->format(), Format::kLibsvm);
  EXPECT_EQ(source->label_column(), 0);
}

TEST(LibsvmTest, NamesLineAndToken) {
  for (const auto& [line, token] :
       std::vector<std::pair<std::string, std::string>>{{"1 1:nan", "1:nan"},
                                                        {"1 1:1e999", "1:1e999"},
                                                        {"1 1:0,5", "1:0,5"},
                                                        {"1 4294967297:1", "4294967297:1"},
                                                        {"1 2147483647:1", "2147483647:1"},
                                                        {"1 2:1 2:1", "2:1"},
                                                        {"1 1:1 -2:1", "-2:1"},
                                                        {"1 1:", "1:"},
                                                        {"1:1 2:1", "1:1"}}) {
    EXPECT_THAT(OpenBytes(line, "bad"), IsError(kInvalid, absl::StrCat("bad: line 1: '", token)));
    EXPECT_THAT(OpenBytes("1 1:1\n" + line, "bad"), IsError(kInvalid, "line 2: '" + token));
  }
  EXPECT_THAT(OpenBytes("1 2 3", "a.svm"), IsError(kInvalid, "line 1: '2'"));
  EXPECT_THAT(OpenBytes("1 1:1\n1 2 3", "bad"), IsError(kInvalid, "line 2: '2'"));
  EXPECT_THAT(OpenBytes("yes 1:1\n", "a.svm"), IsError(kInvalid, "'yes' is not a label"));
}

TEST(LibsvmTest, IsToldFromATable) {
  EXPECT_EQ(OpenBytes("1 1:2\n0 2:3\n", "misnamed.csv").value()->format(), Format::kLibsvm);
  EXPECT_EQ(OpenBytes("1 2 3\n4 5 6\n", "a.txt").value()->format(), Format::kCsv);
  EXPECT_EQ(OpenBytes("n at\n1 12:30\n", "a.txt").value()->format(), Format::kCsv);
}

TEST(ArffTest, ReadsDenseAndSparseRows) {
  EXPECT_EQ(Read("% c\n@RELATION r\n@attribute 'a b' NUMERIC % c\n@attribute n integer\n"
                 "@attribute s string\n@attribute d date 'yyyy'\n@attribute y {'n o',1}\n@DATA\n"
                 "1, 2, 'it\\'s, 5%', 2024, 1 % c\n% c\n?,?,\"NA\",?,'?'\n{1 7, 2 'x\\ny'}\n{}\n"),
            "a b:double n:int64 s:string d:date y:string | 1,2,it's, 5%,2024,1 | ~,~,NA,~,?"
            " | 0,7,x\ny,~,n o | 0,0,~,~,n o");
}

TEST(ArffTest, ReadsKeel) {
  ASSERT_OK_AND_ASSIGN(const SourcePointer source,
                       OpenBytes("@relation r\n@attribute y{a, b}\n@attribute x real[0.0, 1.0]\n"
                                 "@inputs x\n@outputs y\n@data\na, <null>\nb, 1\n",
                                 "a.dat"));
  EXPECT_EQ(Show(source), "y:string x:double | a,~ | b,1");
  EXPECT_EQ(source->format(), Format::kKeel);
  EXPECT_EQ(source->label_column(), 0);
}

TEST(ArffTest, NamesTheLineOfAFault) {
  const std::string header = "@relation r\n@attribute a real\n@attribute b real\n";
  EXPECT_THAT(OpenBytes(header), IsError(kInvalid, "@data"));
  EXPECT_THAT(OpenBytes(header + "@attribute c relational\n"), IsError(kInvalid, "line 4"));
  EXPECT_THAT(OpenBytes(header + "@data\n1,x\n"), IsError(kInvalid, "line 5: 'x' is not a number"));
  EXPECT_THAT(OpenBytes(header + "@data\n1,2,3\n"), IsError(kInvalid, "line 5: '1,2,3' has 3"));
  EXPECT_THAT(OpenBytes(header + "@data\n{2 1}\n"), IsError(kInvalid, "line 5: '2 1' is not"));
}

}  // namespace
}  // namespace ballast::io
