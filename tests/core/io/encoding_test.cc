#include <string>

#include "absl/strings/str_cat.h"

#include "tests/core/io/tables.h"
#include "tests/support/status.h"

namespace ballast::io {
namespace {

using namespace std::string_literals;
using testing::AllOf;
using testing::HasSubstr;

constexpr auto kInvalid = absl::StatusCode::kInvalidArgument;

absl::StatusOr<SourcePointer> OpenIn(std::string encoding, std::string bytes) {
  return OpenBytes(std::move(bytes), "in.csv", {.encoding = std::move(encoding)});
}

TEST(EncodingTest, ReadsAndKeepsTheEncodingThatIsNamed) {
  struct Case {
    std::string encoding, bytes, table;
  };
  for (const auto& [encoding, bytes, table] : {
           Case{"windows-1252", "\xe9,n\n\x80,1\n", "é:string n:int64 | €,1"},
           Case{"CP1251", "y,n\n\xe4\xe0,1\n", "y:string n:int64 | да,1"},
           // The second byte of this character is the pipe.
           Case{"shift_jis", "y|n\n\x83\x7c|1\n", "y:string n:int64 | ポ,1"},
           Case{"utf-16be", "\0\xe9\0,\0n\0\n\x20\xac\0,\0001\0\n"s, "é:string n:int64 | €,1"},
       }) {
    const auto source = OpenIn(encoding, bytes);
    EXPECT_EQ(Show(source), table);
    EXPECT_EQ(Convert(source, "out.csv").value(), bytes);
  }
}

TEST(EncodingTest, AByteOrderMarkOutweighsTheName) {
  for (const std::string& bytes : {"\xef\xbb\xbfé\n1\n"s, "\xff\xfe\xe9\0\n\0001\0\n\0"s,
                                   "\xff\xfe\0\0\xe9\0\0\0\n\0\0\0001\0\0\0\n\0\0\0"s}) {
    for (const char* encoding : {"", "windows-1251"}) {
      EXPECT_EQ(Show(OpenIn(encoding, bytes)), "é:int64 | 1");
      EXPECT_EQ(Convert(OpenIn(encoding, bytes), "out.csv").value(), bytes);
    }
  }
}

TEST(EncodingTest, NamesTheLineOfAByteThatDoesNotFit) {
  for (const int rows : {0, 300'000}) {
    std::string text = "y,n\r\n";
    for (int row = 0; row < rows; ++row) text += "é,1\r\n";
    text += "\x81,2\r\n";
    for (const char* encoding : {"", "windows-1252"}) {
      EXPECT_THAT(
          Show(OpenIn(encoding, text)),
          AllOf(HasSubstr(absl::StrCat("in.csv: line ", rows + 2, " ")), HasSubstr("encoding")));
    }
  }
  // Together the two cells would be UTF-8.
  EXPECT_THAT(OpenBytes("a,n\n\xc3,1\n\xa9,2\n"), IsError(kInvalid, "line 2"));
  EXPECT_THAT(OpenBytes("\xff\xfey\0\n\0001"s), IsError(kInvalid, "line 2"));
}

TEST(EncodingTest, GuessesNothing) {
  EXPECT_THAT(OpenBytes("a\0\n\0001\0"s), IsError(kInvalid, "utf-16le"));
  EXPECT_THAT(OpenBytes("size,weight\0\n1,2\n"s), IsError(kInvalid, "column 2 holds a NUL"));
  EXPECT_THAT(OpenBytes("a\0,\0b\0\n\0001\0,\0002\0"s), IsError(kInvalid, "utf-16le"));
  for (const char* name : {"klingon", "ascii//IGNORE"}) {
    EXPECT_THAT(OpenIn(name, "a\n1\n"), IsError(kInvalid, "there is no encoding named"));
  }
}

}  // namespace
}  // namespace ballast::io
