#include "base/atomic_file.h"

#include <iterator>

#include "base/status_macros.h"
#include "tests/support/files.h"
#include "tests/support/status.h"

namespace ballast {
namespace {

namespace fs = std::filesystem;

int CountFiles(const ScratchFolder& folder) {
  return std::distance(fs::directory_iterator(folder.path()), {});
}

absl::Status WriteAndCommit(const fs::path& path, std::string_view contents) {
  ASSIGN_OR_RETURN(const auto file, AtomicFile::Create(path));
  RETURN_IF_ERROR(file->Append(contents));
  return file->Commit();
}

TEST(AtomicFileTest, LeavesTheOldFileUntilCommitted) {
  const ScratchFolder folder;
  const fs::path path = folder.Write("out", "old");
  for (const bool commits : {false, true}) {
    {
      ASSERT_OK_AND_ASSIGN(const auto file, AtomicFile::Create(path));
      EXPECT_OK(file->Append("new"));
      EXPECT_EQ(ReadFile(path), "old");
      EXPECT_OK(commits ? file->Commit() : absl::OkStatus());
    }
    EXPECT_EQ(ReadFile(path), commits ? "new" : "old");
    EXPECT_EQ(CountFiles(folder), 1);
  }
}

TEST(AtomicFileTest, KeepsLinksAndPermissions) {
  const ScratchFolder folder;
  const fs::path path = folder.Write("out", "old");
  const fs::perms secret = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(path, secret);
  fs::create_symlink("out", folder.path() / "link");
  EXPECT_OK(WriteAndCommit(folder.path() / "link", "new"));
  EXPECT_TRUE(fs::is_symlink(folder.path() / "link"));
  EXPECT_EQ(ReadFile(path), "new");
  EXPECT_EQ(fs::status(path).permissions(), secret);
}

TEST(AtomicFileTest, SaysWhyItCannotWrite) {
  const ScratchFolder folder;
  EXPECT_THAT(AtomicFile::Create(folder.path() / "no/out"),
              IsError(absl::StatusCode::kNotFound, "no/out: its folder does not exist"));
  EXPECT_THAT(AtomicFile::Create(folder.path()),
              IsError(absl::StatusCode::kFailedPrecondition, "directory"));
  EXPECT_THAT(WriteAndCommit("/dev/full", "text"),
              IsError(absl::StatusCode::kResourceExhausted, "No space"));
}

}  // namespace
}  // namespace ballast
