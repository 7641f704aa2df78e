#include <string>

#include "tests/core/io/tables.h"
#include "tests/support/archives.h"
#include "tests/support/status.h"

namespace ballast::io {
namespace {

constexpr auto kInvalid = absl::StatusCode::kInvalidArgument;
constexpr char kTable[] = "x,y\n1,a\n2,b\n";

TEST(ZipArchiveTest, ReadsItsOneTableInAnyFormat) {
  for (const char* name : {"data/t.csv", "t.parquet", "t.arrow", "t.jsonl"}) {
    const std::string zip = MakeZip({{"README.txt", "About"},
                                     {"__MACOSX/._t.csv", "junk"},
                                     {name, Convert(OpenBytes(kTable), name).value()}});
    EXPECT_EQ(Show(OpenBytes(zip, "in.zip")), "x:int64 y:string | 1,a | 2,b") << name;
  }
}

TEST(ZipArchiveTest, RefusesSeveralTablesOrNone) {
  EXPECT_THAT(OpenBytes(MakeZip({{"train.csv", kTable}, {"test.csv", kTable}})),
              IsError(kInvalid, "holds 2 files ('train.csv', 'test.csv')"));
  EXPECT_THAT(OpenBytes(MakeZip({{"README", "About"}})), IsError(kInvalid, "holds no table"));
}

TEST(ZipArchiveTest, RefusesAListOfFilesThatWouldFillTheMemory) {
  Entries entries = {{"t.csv", kTable}};
  const auto open_with = [&](int hidden_files) {
    while (std::ssize(entries) <= hidden_files) {
      entries.emplace_back(absl::StrCat(".", entries.size(), std::string(1000, 'a')), "");
    }
    return OpenBytes(MakeZip(entries));
  };
  EXPECT_OK(open_with(3000));
  EXPECT_THAT(open_with(5000), IsError(absl::StatusCode::kOutOfRange, "limit of 4 MiB"));
}

TEST(ZipArchiveTest, NeverGivesOtherRowsWhenDamaged) {
  const std::string zip = MakeZip({{"t.csv", kTable}});
  for (size_t at = 4; at < zip.size(); ++at) {
    std::string damaged = zip;
    damaged[at] ^= 1;
    const auto source = OpenBytes(damaged);
    if (!source.ok()) continue;
    EXPECT_EQ(Show(source), Show(OpenBytes(kTable))) << at;
  }
}

TEST(ZipArchiveTest, IsNotWritten) {
  EXPECT_THAT(Convert(OpenBytes(kTable), "out.zip"), IsError(kInvalid, "does not write .zip"));
}

}  // namespace
}  // namespace ballast::io
