#include <filesystem>

#include "server/store/access/allow_list.h"
#include "tests/support/files.h"
#include "tests/support/status.h"

namespace ballast::server {
namespace {

namespace fs = std::filesystem;
using absl::StatusCode;

TEST(PathOfUriTest, TakesAbsolutePathsAndFileUris) {
  EXPECT_EQ(PathOfUri("/data/100%20.csv").value(), "/data/100%20.csv");
  for (const char* uri : {"file:///a%20b/c+d", "FILE://localhost/a b/c+d", "file:/a%20b/c%2Bd"}) {
    EXPECT_EQ(PathOfUri(uri).value(), "/a b/c+d") << uri;
  }
  EXPECT_THAT(PathOfUri("table.csv"), IsError(StatusCode::kInvalidArgument, "absolute"));
  EXPECT_THAT(PathOfUri("file://data/a.csv"), IsError(StatusCode::kInvalidArgument, "no host"));
  EXPECT_THAT(PathOfUri("file:///a%00b"), IsError(StatusCode::kInvalidArgument, "zero byte"));
}

TEST(PathOfUriTest, NamesAnotherSchemeButNoMoreOfItsUri) {
  const absl::Status status = PathOfUri("ftp://key:secret@bucket/a.csv").status();
  EXPECT_THAT(status, IsError(StatusCode::kInvalidArgument, "ftp://"));
  EXPECT_THAT(status.ToString(), testing::Not(testing::HasSubstr("secret")));
}

class AllowListTest : public testing::Test {
 protected:
  const ScratchFolder scratch_;
  const fs::path inside_ = fs::canonical(scratch_.Write("data/in.csv", ""));
  const fs::path outside_ = fs::canonical(scratch_.Write("data-2/out.csv", ""));
  const fs::path data_ = inside_.parent_path();
  const AllowList list_ = *AllowList::Create({data_});
};

TEST(AllowedObjectsTest, AreWholeNamesBelowAPrefixOnceDotsAreResolved) {
  ASSERT_OK_AND_ASSIGN(const AllowList list, AllowList::Create({"s3://lake/team/", "gs://"}));
  for (const char* uri : {"s3://lake/team", "s3a://lake/x/../team//a.csv", "s3://lake/team/*.csv",
                          "gs://any/thing"}) {
    EXPECT_OK(list.ForObjects(uri)) << uri;
  }
  for (const char* uri : {"s3://lake", "s3://lake/team-2/a", "s3://lake/team/../a",
                          "s3://lake/tea*", "s3://lake-2/team/a", "abfs://lake/team/a"}) {
    EXPECT_THAT(list.ForObjects(uri), IsError(StatusCode::kPermissionDenied, "--allow")) << uri;
  }
  EXPECT_TRUE(list.ForObjects("s3://lake/team").value().is_prefix);
  EXPECT_THAT(list.ForReading("/"), IsError(StatusCode::kPermissionDenied, "--allow"));
  EXPECT_THAT(AllowList::Create({"s3://lake/*"}), IsError(StatusCode::kInvalidArgument, "glob"));
}

TEST_F(AllowListTest, ResolvesWhatLiesInside) {
  fs::create_symlink("in.csv", data_ / "link");
  fs::create_symlink("new.csv", data_ / "dangling");
  EXPECT_EQ(list_.ForReading(data_ / "../data/link").value(), inside_);
  EXPECT_EQ(list_.ForWriting(data_ / "link").value(), inside_);
  EXPECT_EQ(list_.ForWriting(data_ / "dangling").value(), data_ / "new.csv");
  EXPECT_THAT(list_.ForReading(data_ / "new.csv"), IsError(StatusCode::kNotFound, "new.csv"));
  EXPECT_THAT(list_.ForWriting(data_ / "no/new.csv"), IsError(StatusCode::kNotFound, "data/no"));
  EXPECT_THAT(list_.ForWriting(data_), IsError(StatusCode::kInvalidArgument, "is a folder"));
}

TEST_F(AllowListTest, RefusesWhatLiesOutsideWhetherOrNotItExists) {
  const fs::path absent = outside_.parent_path() / "absent.csv";
  fs::create_symlink(outside_, data_ / "link");
  fs::create_symlink(absent, data_ / "dangling");
  fs::create_symlink(outside_.parent_path(), data_ / "folder");
  for (const fs::path& path : {outside_, absent, data_ / "../data-2/out.csv", data_ / "link",
                               data_ / "dangling", data_ / "folder/absent.csv"}) {
    EXPECT_THAT(list_.ForReading(path), IsError(StatusCode::kPermissionDenied, "--allow")) << path;
    EXPECT_THAT(list_.ForWriting(path), IsError(StatusCode::kPermissionDenied, "--allow")) << path;
  }
  // Tidying this path without looking at the disk would leave its link unresolved.
  EXPECT_THAT(list_.ForWriting(data_ / "no/../link"), IsError(StatusCode::kNotFound, "no/.."));
}

TEST_F(AllowListTest, TheLongestEntryDecidesAndOfEqualOnesTheMostGenerous) {
  const fs::path table = fs::canonical(scratch_.Write("data/lake/table", ""));
  const fs::path spare = fs::canonical(scratch_.Write("data/lake/spare/file", ""));
  ASSERT_OK_AND_ASSIGN(const AllowList list,
                       AllowList::Create({data_, spare.parent_path(), "s3://b"},
                                         {table.parent_path(), "s3://b/lake"},
                                         {spare.parent_path(), "s3://b/lake/spare"}));
  const auto is_read_only = IsError(StatusCode::kPermissionDenied, "--allow-read");
  fs::create_symlink(table, data_ / "link");
  EXPECT_OK(list.ForReading(table));
  for (const fs::path& path : {table, data_ / "lake/new", data_ / "link"}) {
    EXPECT_THAT(list.ForWriting(path), is_read_only) << path;
  }
  EXPECT_FALSE(list.MayReplaceAny(list.ForWriting(inside_).value()));
  EXPECT_TRUE(list.MayReplaceAny(list.ForWriting(spare).value()));

  EXPECT_OK(list.ForObjects("s3://b/lake/a"));
  EXPECT_THAT(list.ForWritingObject("s3://b/x/../lake/a"), is_read_only);
  EXPECT_FALSE(list.MayReplaceAny(list.ForWritingObject("s3://b/lake-2").value()));
  EXPECT_TRUE(list.MayReplaceAny(list.ForWritingObject("s3://b/lake/spare/a").value()));
}

TEST_F(AllowListTest, ACallersOwnPrefixIsNoOtherCallers) {
  const fs::path own = fs::canonical(scratch_.Write("data/ann/in.csv", ""));
  fs::create_symlink("ann", data_ / "bob");
  ASSERT_OK_AND_ASSIGN(const AllowList list,
                       AllowList::Create({data_ / "{caller}/", "gs://b/{caller}/"}));
  EXPECT_EQ(list.For("ann").ForReading(own).value(), own);
  EXPECT_OK(list.For("ann").ForWritingObject("gs://b/ann/a"));
  const auto is_outside = IsError(StatusCode::kPermissionDenied, "outside");
  for (const char* other : {"bob", "an", "", ".", "..", "ann/", "bob/../ann", "*"}) {
    EXPECT_THAT(list.For(other).ForReading(own), is_outside) << other;
    EXPECT_THAT(list.For(other).ForReading(data_ / "bob/in.csv"), is_outside) << other;
    for (const char* uri : {"gs://b/ann/a", "gs://b/*/a", "gs://b/{caller}/a"}) {
      EXPECT_THAT(list.For(other).ForObjects(uri), is_outside) << other << " " << uri;
    }
  }
}

TEST_F(AllowListTest, AllowsNothingByDefault) {
  EXPECT_THAT(AllowList::Create({})->ForReading(inside_),
              IsError(StatusCode::kPermissionDenied, "--allow"));
  EXPECT_THAT(AllowList::Create({data_ / "typo"}), IsError(StatusCode::kNotFound, "typo"));
}

}  // namespace
}  // namespace ballast::server
