#include "base/text.h"

#include <string>

#include "gtest/gtest.h"

namespace ballast {
namespace {

TEST(TextTest, SpellsOutOnlyTheBytesThatAreNotUtf8) {
  EXPECT_EQ(ToUtf8("größe\n"), "größe\n");
  EXPECT_EQ(ToUtf8("caf\xe9 é \xc3"), R"(caf\xE9 é \xC3)");
  EXPECT_EQ(ToUtf8("\xed\xa0\x80"), R"(\xED\xA0\x80)");  // A surrogate.
  EXPECT_EQ(ToUtf8Uri("file:///é%20caf\xe9"), "file:///é%20caf%E9");
}

TEST(TextTest, PrintableTextHasNoControlCharacters) {
  EXPECT_EQ(Printable("é\t\n\x1b[2J\xff"), R"(é\t\x0A\x1B[2J\xFF)");
}

TEST(TextTest, AQuoteIsCutBetweenCharacters) {
  const std::string start(59, 'x');
  EXPECT_EQ(Quoted(start + "y"), "'" + start + "y'");
  EXPECT_EQ(Quoted(start + "é"), "'" + start + "...'");
  EXPECT_EQ(Quoted(""), "''");
}

}  // namespace
}  // namespace ballast
