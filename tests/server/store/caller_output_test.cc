#include "server/store/access/caller_output.h"

#include <filesystem>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>

#include "core/io/arrow_status.h"
#include "tests/support/files.h"
#include "tests/support/status.h"

namespace ballast::server {
namespace {

namespace fs = std::filesystem;
using absl::StatusCode;

class CallerOutputTest : public testing::Test {
 protected:
  // With its contents written, but not committed.
  absl::StatusOr<std::unique_ptr<CallerOutput>> Open(const std::string& caller) {
    ASSIGN_OR_RETURN(auto output, CallerOutput::Create(path_.native(), caller, allowed_, *owners_));
    RETURN_IF_ERROR(output->Open());
    RETURN_IF_ERROR(io::FromArrow(output->stream().Write(caller.data(), caller.size())));
    return output;
  }

  absl::Status Write(const std::string& caller) {
    ASSIGN_OR_RETURN(const auto output, Open(caller));
    return output->Commit();
  }

  static auto IsAnothers() { return IsError(StatusCode::kPermissionDenied, "--allow-replace"); }

  const ScratchFolder scratch_;
  const fs::path folder_ = fs::canonical(scratch_.Write("data/sub/other", "")).parent_path();
  const fs::path path_ = folder_ / "out";
  const fs::path outside_ = fs::canonical(scratch_.Write("outside/out", "precious"));
  AllowList allowed_ = AllowList::Create({folder_.parent_path()}).value();
  const std::unique_ptr<StateFolder> state_ =
      StateFolder::Open(scratch_.path() / "state", {}).value();
  std::optional<OutputOwners> owners_{std::in_place, *state_};
};

TEST_F(CallerOutputTest, ACallerReplacesOnlyWhatIsStillAsItWroteIt) {
  ASSERT_OK(Write("ann"));
  owners_.emplace(*state_);
  EXPECT_THAT(Write("bob"), IsAnothers());
  EXPECT_OK(Write("ann"));
  fs::rename(scratch_.Write("edited", "Ann"), path_);
  EXPECT_THAT(Write("ann"), IsAnothers());
  EXPECT_EQ(ReadFile(path_), "Ann");
  allowed_ = AllowList::Create({}, {}, {folder_}).value();
  EXPECT_OK(Write("bob"));
  EXPECT_EQ(ReadFile(path_), "bob");
}

TEST_F(CallerOutputTest, OfTwoCallersThatWriteANewFileTheFirstKeepsIt) {
  ASSERT_OK_AND_ASSIGN(const auto later, Open("bob"));
  ASSERT_OK(Write("ann"));
  EXPECT_THAT(later->Commit(), IsAnothers());
  EXPECT_EQ(ReadFile(path_), "ann");
}

TEST_F(CallerOutputTest, AnOutputIsTheCallersEvenIfTheDaemonEndsAsItCommits) {
  const OutputOwners::Location vacant = {path_, [] { return std::nullopt; }};
  const auto commit_and_end = [&](bool /*is_empty*/) -> absl::Status {
    scratch_.Write("data/sub/out", "ann");
    throw std::runtime_error("the end");
  };
  EXPECT_THROW(owners_->Publish("ann", vacant, 3, commit_and_end).IgnoreError(),
               std::runtime_error);
  owners_.emplace(*state_);
  EXPECT_THAT(Write("bob"), IsAnothers());
  EXPECT_OK(Write("ann"));
}

TEST_F(CallerOutputTest, AFolderThatIsSwappedForALinkLeadsNowhere) {
  allowed_ = AllowList::Create({}, {}, {folder_.parent_path()}).value();
  ASSERT_OK_AND_ASSIGN(const auto output, Open("ann"));
  fs::rename(folder_, scratch_.path() / "moved");
  fs::create_symlink(outside_.parent_path(), folder_);
  EXPECT_THAT(output->Commit(), IsError(StatusCode::kFailedPrecondition, "folder was moved"));
  EXPECT_EQ(ReadFile(outside_), "precious");
  EXPECT_FALSE(fs::exists(scratch_.path() / "moved/out"));
}

TEST_F(CallerOutputTest, ALinkInTheFilesOwnPlaceIsNotFollowed) {
  allowed_ = AllowList::Create({}, {}, {folder_}).value();
  ASSERT_OK_AND_ASSIGN(const auto output, Open("ann"));
  fs::create_symlink(outside_, path_);
  EXPECT_OK(output->Commit());
  EXPECT_EQ(ReadFile(path_), "ann");
  EXPECT_EQ(ReadFile(outside_), "precious");
}

TEST_F(CallerOutputTest, AFileThatAppearsAtTheLastMomentIsKept) {
  ASSERT_OK_AND_ASSIGN(const auto file, AtomicFile::Create(path_));
  file->ReplaceNothing();
  scratch_.Write("data/sub/out", "a commit");
  EXPECT_THAT(file->Commit(), IsError(StatusCode::kFailedPrecondition, "exists"));
  EXPECT_EQ(ReadFile(path_), "a commit");
}

}  // namespace
}  // namespace ballast::server
