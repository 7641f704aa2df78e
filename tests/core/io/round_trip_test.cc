// Seeded properties: a table reads the same however it was saved, and is copied byte for byte.

#include <bit>
#include <charconv>
#include <cmath>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"

#include "core/io/csv/cells.h"
#include "core/io/text/encoding.h"
#include "core/io/text/numbers.h"
#include "core/io/text/short_decimal.h"
#include "core/io/text_output/cell_writer.h"
#include "tests/core/io/tables.h"
#include "tests/support/files.h"
#include "tests/support/status.h"

namespace ballast::io {
namespace {

class Dice {
 public:
  explicit Dice(int seed) : random_(seed) {}

  int Below(int end) { return random_() % end; }
  bool OneIn(int chances) { return Below(chances) == 0; }
  std::string Pick(const std::vector<std::string>& choices) {
    return choices[Below(choices.size())];
  }
  double Real() { return std::ldexp(static_cast<int64_t>(random_()), Below(400) - 260); }

 private:
  std::mt19937_64 random_;
};

// One way of saving delimited text.
struct Habit {
  explicit Habit(Dice& dice)
      : delimiter(dice.Pick({",", ";", "\t", "|", ", ", " ", "   "})),
        ending(dice.Pick({"\n", "\r\n", "\r"})),
        missing(delimiter[0] == ' ' ? "NA" : dice.Pick({"", "?", "NA", "N/A"})),
        decimal(delimiter[0] == ',' ? "." : dice.Pick({".", ","})),
        quotes_text(dice.OneIn(2)) {}

  std::string Text(const std::string& text) const {
    if (!quotes_text && text.find_first_of(",;\t| \"\n") == std::string::npos) return text;
    return absl::StrCat("\"", absl::StrReplaceAll(text, {{"\"", "\"\""}}), "\"");
  }

  std::string delimiter;
  std::string ending;
  std::string missing;
  std::string decimal;
  bool quotes_text;
};

TEST(RoundTripTest, AnyDialectGivesTheSameRowsAndIsKept) {
  for (int seed = 0; seed < 400; ++seed) {
    Dice dice(seed);
    const Habit habit(dice);
    const bool has_header = !dice.OneIn(3);
    std::string expected = has_header
                               ? "n:int64 x:double city:string y:int64"
                               : "column_1:int64 column_2:double column_3:string column_4:int64";
    std::string text =
        has_header ? absl::StrJoin({"n", "x", "city", "y"}, habit.delimiter) + habit.ending : "";
    for (int row = 0, rows = 8 + dice.Below(40); row < rows; ++row) {
      const std::string whole = absl::StrCat(dice.Below(2'000'000) - 1'000'000);
      const std::string real = absl::StrCat(dice.Below(999), dice.Pick({".5", ".25", ".0625"}));
      const std::string city =
          dice.Pick({"Oslo", "Köln", "La Paz", "a;b", "x,y", "6\" nail", "up\ndown"});
      const bool lacks = row > 0 && dice.OneIn(6);
      const std::vector<std::string> cells = {
          whole, lacks ? habit.missing : absl::StrReplaceAll(real, {{".", habit.decimal}}),
          habit.Text(city), absl::StrCat(row % 2)};
      text += absl::StrJoin(cells, habit.delimiter) + habit.ending;
      absl::StrAppend(&expected, " | ", whole, ",", lacks ? "~" : real, ",", city, ",", row % 2);
    }
    const std::string encoding = dice.Pick({"utf-8", "windows-1252", "utf-16le", "utf-16be"});
    const bool has_mark = encoding.starts_with("utf") && dice.OneIn(2);
    const std::string saved =
        EncodeText(absl::StrCat(has_mark ? kByteOrderMark : "", text), encoding).value();
    const auto source = OpenBytes(saved, "in.csv", {.encoding = has_mark ? "" : encoding});
    ASSERT_EQ(Show(source), expected) << "seed " << seed << "\n" << text;
    ASSERT_EQ(Convert(source, "out.csv").value(), saved) << "seed " << seed;
  }
}

TEST(RoundTripTest, SparseRowsSurviveEveryFormatThatHoldsThem) {
  for (int seed = 0; seed < 60; ++seed) {
    Dice dice(seed);
    std::string text;
    for (int row = 0, rows = 1 + dice.Below(30); row < rows; ++row) {
      AppendNumber(dice.Below(5) - 2, text);
      int64_t index = dice.Below(2);
      for (int left = dice.Below(8) + (row == 0); left > 0; --left) {
        absl::StrAppend(&text, " ", index, ":");
        AppendNumber(dice.OneIn(2) ? dice.Real() : 1 + dice.Below(1 << dice.Below(31)), text);
        index += 1 + dice.Below(1 << dice.Below(28));
      }
      text += '\n';
    }
    const std::string codec = dice.Pick({"", ".gz", ".bz2", ".zst", ".xz"});
    for (const char* format : {"a.parquet", "a.arrow", "a.arrows"}) {
      const std::string stored = Convert(OpenBytes(text, "a.svm"), format + codec).value();
      ASSERT_OK_AND_ASSIGN(const SourcePointer source, OpenBytes(stored, "in"));
      ASSERT_OK_AND_ASSIGN(
          const std::string again,
          WriteBytes(
              {.name = "a.svm", .schema = source->schema(), .source = source, .label_column = 0},
              [](Sink& sink) { return sink.Copy({}); }));
      ASSERT_EQ(again, text) << format << codec << ", seed " << seed;
    }
  }
}

TEST(RoundTripTest, SomeColumnsAreThoseOfTheWholeTable) {
  const std::string text = "a,b,c,d,e\n1, x ,,2.5,\n2,\"y,z\",7,3.5,u\n,w,8,,v\n";
  ASSERT_OK_AND_ASSIGN(const SourcePointer source, OpenBytes(text));
  ASSERT_OK_AND_ASSIGN(const BatchPointer all, ReadAll(*source));
  for (int first = 0; first < 5; ++first) {
    for (int second = 0; second < 5; ++second) {
      const auto columns = first == second ? std::vector{first} : std::vector{first, second};
      EXPECT_EQ(Show(*ReadAll(*source, {.columns = columns}).value()),
                Show(**all->SelectColumns(columns)));
    }
  }
}

// Long enough for ranges of every size, with rows across their borders.
TEST(RoundTripTest, AFileOfManyRangesIsCopiedWhole) {
  Dice dice(1);
  std::string text = "n,note\n";
  int64_t rows = 0;
  for (; text.size() < 70'000'000; ++rows) {
    absl::StrAppend(&text, rows, ",",
                    std::string(1 + dice.Below(1 << dice.Below(22)), 'a' + rows % 26), "\n");
  }
  const ScratchFolder folder;
  ASSERT_OK_AND_ASSIGN(const SourcePointer source, OpenPath(folder.Write("in.csv", text)));
  EXPECT_EQ(source->rows(), rows);
  EXPECT_TRUE(Convert(source, "out.csv").value() == text);
}

TEST(RoundTripTest, BackslashedQuotesMayFirstShowFarDown) {
  std::string text = "n,note\n";
  for (int row = 0; row < 300'000; ++row) text += "1,plain\n";
  for (const std::string cell : {R"(say \"hi\" twice)", R"(say \"hi\", twice)"}) {
    ASSERT_OK_AND_ASSIGN(const SourcePointer source,
                         OpenBytes(absl::StrCat(text, "2,\"", cell, "\"\n")));
    EXPECT_EQ(Show(*ReadAll(*source, {.begin_row = 300'000}).value()),
              "n:int64 note:string | 2," + absl::StrReplaceAll(cell, {{"\\", ""}}));
  }
}

TEST(RoundTripTest, RealsHaveTheBitsThatFromCharsGives) {
  Dice dice(1);
  for (int i = 0; i < 200'000; ++i) {
    std::string text = dice.Pick({"", "-"});
    for (int left = dice.Below(19); left > 0; --left)
      text += static_cast<char>('0' + dice.Below(10));
    text.insert(dice.Below(text.size() + 1), dice.Pick({".", ".", ".", "", "e", " "}));
    double ours = 7;
    double theirs = 7;
    const char* const end = text.data() + text.size();
    ASSERT_TRUE(ReadReal(text.data(), end, ours) == std::from_chars(text.data(), end, theirs))
        << text;
    ASSERT_EQ(std::bit_cast<uint64_t>(ours), std::bit_cast<uint64_t>(theirs)) << text;
  }
}

TEST(RoundTripTest, ShortDecimalsHaveTheBitsThatFromCharsGives) {
  Dice dice(1);
  for (int i = 0; i < 200'000; ++i) {
    std::string text = dice.Pick({"", "-"});
    for (int left = dice.Below(10); left > 0; --left) {
      text +=
          dice.OneIn(4) ? "....-/:\xb5"[dice.Below(8)] : static_cast<char>('0' + dice.Below(10));
    }
    double theirs = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), theirs);
    const std::string_view digits = absl::StripPrefix(text, "-");
    const std::optional<ShortDecimal> ours = ShortDecimal::Read(text);
    ASSERT_EQ(ours.has_value(),
              error == std::errc() && *end == '\0' && text.size() <= 8 && !digits.starts_with('.'))
        << text;
    if (!ours) continue;
    ASSERT_EQ(std::bit_cast<uint64_t>(ours->real()), std::bit_cast<uint64_t>(theirs)) << text;
    ASSERT_EQ(ours->has_leading_zero, HasLeadingZero(digits)) << text;
    ASSERT_TRUE(absl::StrContains(text, '.') ? ours->has_point
                                             : !ours->has_point && ours->integer() == theirs)
        << text;
  }
}

TEST(RoundTripTest, ARecordSplitsAsItsCellsDoOneByOne) {
  Dice dice(1);
  for (int i = 0; i < 50'000; ++i) {
    const Syntax syntax = {.quote = dice.OneIn(8) ? '\0' : '"', .backslashes = dice.OneIn(4)};
    std::string record;
    for (int left = dice.Below(60); left > 0; --left) {
      record += dice.OneIn(40)
                    ? dice.Pick({"\"", " ", "\\", "x", "\"\""})
                    : dice.Pick({",", "12.5,", "é,", " a ,", "\"b\",", "\"c, d\",", "\"\","});
    }
    if (!record.empty() && dice.OneIn(2)) record.pop_back();
    std::string scratch;
    const auto show = [&](const Cell& cell) {
      return absl::StrCat(cell.padded, cell.quote != '\0', Unescaped(cell, syntax, scratch), "|");
    };
    std::string expected;
    Cell cell;
    for (std::string_view rest = record;; rest.remove_prefix(1)) {
      const bool is_closed = TakeCell(rest, syntax, cell);
      expected = is_closed ? absl::StrCat(expected, show(cell)) : "";
      if (!is_closed || rest.empty()) break;
    }
    std::string found;
    if (std::vector<Cell> cells; SplitCells(record, syntax, cells).ok()) {
      for (const Cell& each : cells) found += show(each);
    }
    ASSERT_EQ(found, expected) << record;
  }
}

TEST(RoundTripTest, WhatLooksLikeAFractionParsesAsOne) {
  Dice dice(1);
  int fractions = 0;
  for (int i = 0; i < 200'000; ++i) {
    std::string text;
    for (int left = 1 + dice.Below(5); left > 0; --left) {
      text += dice.Pick(
          {"0", "7", "00", "1.5", "2.123456789", ".", "-", "+", "e", "E1", "e-", "/", ":", "\xb5"});
    }
    if (!IsPlainFraction(text)) continue;
    ++fractions;
    const std::optional<Number> number = ParseNumber(text, '.');
    ASSERT_TRUE(number && number->kind == Number::Kind::kReal && !HasLeadingZero(text)) << text;
    if (text.size() < 16) {
      ASSERT_NE(number->value, std::trunc(number->value)) << text;
    }
  }
  EXPECT_GT(fractions, 1000);
}

}  // namespace
}  // namespace ballast::io
