#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <optional>

#include "base/arithmetic.h"
#include "server/store/crash_note.h"
#include "server/store/datasets.h"
#include "server/store/journal.h"
#include "server/store/state_folder.h"
#include "tests/support/files.h"
#include "tests/support/status.h"

namespace ballast::server {
namespace {

namespace fs = std::filesystem;
using absl::StatusCode;

TEST(StateFolderTest, AFileLastsAsLongAsItIsHeldAndCountsInTheQuota) {
  const ScratchFolder scratch;
  ASSERT_OK_AND_ASSIGN(const auto folder,
                       StateFolder::Open(scratch.path() / "new" / "state", {.quota = 10}));
  folder->Sweep();
  ASSERT_OK_AND_ASSIGN(auto file, folder->NewFile("ann"));
  ASSERT_OK(file->Append("some"));
  ASSERT_OK(file->Append("thing"));
  EXPECT_THAT(file->Append("s!"), IsError(StatusCode::kResourceExhausted, "--disk-quota"));
  const fs::path path = file->path();
  EXPECT_EQ(ReadFile(path), "something");
  EXPECT_EQ(file->size(), 9);
  EXPECT_EQ(folder->available_bytes(), 1);
  file.reset();
  EXPECT_FALSE(fs::exists(path));
  EXPECT_EQ(folder->used_bytes(), 0);
}

TEST(StateFolderTest, EachOfSeveralCallersLeavesAsMuchRoomAsItHolds) {
  const ScratchFolder scratch;
  ASSERT_OK_AND_ASSIGN(const auto folder, StateFolder::Open(scratch.path(), {.quota = 80}));
  folder->SetShared(true);
  const auto is_over = IsError(StatusCode::kResourceExhausted, "--caller-quota");
  std::optional<DiskCharge> ann(std::in_place, *folder, "ann");
  DiskCharge bob(*folder, "bob");
  EXPECT_OK(ann->Add(40));
  EXPECT_THAT(DiskCharge(*folder, "ann").Add(1), is_over);
  EXPECT_OK(bob.Add(20));
  EXPECT_THAT(bob.Add(1), is_over);
  EXPECT_OK(DiskCharge(*folder, "carl").Add(10));
  ann.reset();
  EXPECT_OK(bob.Add(20));
  folder->SetShared(false);
  EXPECT_OK(bob.Add(40));
}

TEST(StateFolderTest, ALargeFileIsSyncedWholeAndGoesAtOnce) {
  const ScratchFolder scratch;
  ASSERT_OK_AND_ASSIGN(const auto folder, StateFolder::Open(scratch.path(), {.durable = true}));
  folder->Sweep();
  ASSERT_OK_AND_ASSIGN(auto file, folder->NewFile("ann"));
  const std::string piece(kMiB, 'x');
  for (int i = 0; i < 33; ++i) ASSERT_OK(file->Append(piece));
  file->Close();
  ASSERT_OK(folder->Sync(std::vector<NamedFile>{{.file = file}}));
  EXPECT_EQ(fs::file_size(file->path()), 33 * kMiB);
  file.reset();
  EXPECT_TRUE(fs::is_empty(scratch.path() / "files"));
  EXPECT_EQ(folder->used_bytes(), 0);
}

TEST(StateFolderTest, ServesOneDaemonAtATimeAndSweepsWhatNoOneHolds) {
  const ScratchFolder scratch;
  scratch.Write("FORMAT", "");
  ASSERT_OK_AND_ASSIGN(auto folder, StateFolder::Open(scratch.path(), {}));
  const fs::path left = scratch.Write("files/1", "half an upload");
  const fs::path held = scratch.Write("files/2", "whole");
  EXPECT_THAT(StateFolder::Open(scratch.path(), {}),
              IsError(StatusCode::kFailedPrecondition, "another daemon"));
  folder.reset();
  ASSERT_OK_AND_ASSIGN(folder, StateFolder::Open(scratch.path(), {}));
  EXPECT_EQ(folder->Adopt("ann", "1", 100), nullptr);
  const auto file = folder->Adopt("ann", "2", 5);
  folder->Sweep();
  EXPECT_FALSE(fs::exists(left));
  EXPECT_TRUE(fs::exists(held));
  EXPECT_EQ(folder->used_bytes(), 5);
}

TEST(StateFolderTest, LeavesAFolderThatIsNotItsOwnAlone) {
  const ScratchFolder scratch;
  const fs::path precious = scratch.Write("files/thesis.txt", "words");
  EXPECT_THAT(StateFolder::Open(scratch.path(), {}),
              IsError(StatusCode::kFailedPrecondition, "holds other files"));
  scratch.Write("FORMAT", "ballast state 2\n");
  EXPECT_THAT(StateFolder::Open(scratch.path(), {}),
              IsError(StatusCode::kFailedPrecondition, "ballast state 2"));
  EXPECT_EQ(ReadFile(precious), "words");
}

class JournalTest : public testing::Test {
 protected:
  void SetUp() override { ASSERT_OK(Start()); }

  void Stop() {
    if (folder_ != nullptr) folder_->Preserve();
    datasets_.reset();
    journal_.reset();
    folder_.reset();
  }

  absl::Status Start() {
    Stop();
    ASSIGN_OR_RETURN(folder_, StateFolder::Open(scratch_.path(), {.durable = true}));
    ASSIGN_OR_RETURN(journal_, Journal::Open(*folder_));
    RETURN_IF_ERROR(datasets_.emplace(*folder_, *journal_, absl::Hours(1)).Recover());
    folder_->Sweep();
    return absl::OkStatus();
  }

  // Returns the request that would seal it.
  v1::SealDatasetRequest Upload(std::string_view bytes) {
    Datasets::PartHeader header;
    header.set_dataset_id(datasets_->Create("ann", {}).value().id());
    header.set_name("'); DROP TABLE files; --");
    const auto file = folder_->NewFile("ann").value();
    EXPECT_OK(file->Append(bytes));
    v1::SealDatasetRequest seal;
    seal.set_id(header.dataset_id());
    *seal.add_parts() = datasets_->AddAttempt("ann", header, file).value();
    return seal;
  }

  void Edit(Database::Sql sql) {
    Stop();
    ASSERT_OK(Database::Open(scratch_.path() / "journal.sqlite").value()->Script(sql));
  }

  const ScratchFolder scratch_;
  std::unique_ptr<StateFolder> folder_;
  std::unique_ptr<Journal> journal_;
  std::optional<Datasets> datasets_;
};

TEST_F(JournalTest, AnUploadGoesOnAfterARestartAndStaysItsCallers) {
  const v1::SealDatasetRequest seal = Upload("rows");
  ASSERT_OK(Start());
  ASSERT_OK(datasets_->Seal("ann", seal));
  ASSERT_OK(Start());
  EXPECT_THAT(datasets_->Parts("bob", seal.id()), IsError(StatusCode::kNotFound, seal.id()));
  EXPECT_EQ(datasets_->List("bob", {}).value().datasets_size(), 0);
  EXPECT_EQ(datasets_->Parts("ann", seal.id()).value().at(0).name, "'); DROP TABLE files; --");
  EXPECT_EQ(ReadFile(datasets_->Parts("ann", seal.id()).value().at(0).file->path()), "rows");

  ASSERT_OK(datasets_->Delete("ann", seal.id()));
  ASSERT_OK(Start());
  EXPECT_EQ(datasets_->List("ann", {}).value().datasets_size(), 0);
  EXPECT_TRUE(fs::is_empty(scratch_.path() / "files"));
}

TEST_F(JournalTest, OnlySealedPartsAreTrustedOnceTheMachineHasRestarted) {
  const v1::SealDatasetRequest sealed = Upload("synced");
  const v1::SealDatasetRequest open = Upload("not synced");
  ASSERT_OK(datasets_->Seal("ann", sealed));
  Edit("UPDATE machine SET boot_id = x'00'");
  ASSERT_OK(Start());
  EXPECT_OK(datasets_->Parts("ann", sealed.id()));
  EXPECT_THAT(datasets_->Seal("ann", open), IsError(StatusCode::kFailedPrecondition, "again"));
}

TEST_F(JournalTest, AfterACleanStopAnUploadGoesOnOnAnyMachine) {
  const v1::SealDatasetRequest open = Upload("synced as it stopped");
  ASSERT_OK(datasets_->Preserve());
  Edit("UPDATE machine SET boot_id = x'00'");
  ASSERT_OK(Start());
  EXPECT_OK(datasets_->Seal("ann", open));

  const v1::SealDatasetRequest later = Upload("not synced");
  Edit("UPDATE machine SET boot_id = x'00'");
  ASSERT_OK(Start());
  EXPECT_THAT(datasets_->Seal("ann", later), IsError(StatusCode::kFailedPrecondition, "again"));
}

TEST_F(JournalTest, EvenAnEmptyPartCountsInTheQuota) {
  Upload("");
  EXPECT_EQ(folder_->used_bytes(), 2 * Journal::kRecordBytes);
  ASSERT_OK(Start());
  EXPECT_EQ(folder_->used_bytes(), 2 * Journal::kRecordBytes);
}

TEST_F(JournalTest, ADatasetThatHasLostBytesIsNeverServed) {
  const v1::SealDatasetRequest seal = Upload("all the rows");
  ASSERT_OK(datasets_->Seal("ann", seal));
  fs::resize_file(datasets_->Parts("ann", seal.id()).value().at(0).file->path(), 3);
  ASSERT_OK(Start());
  EXPECT_THAT(datasets_->Parts("ann", seal.id()), IsError(StatusCode::kNotFound, seal.id()));
}

TEST_F(JournalTest, ALaterOrDamagedJournalIsRefusedAndItsFilesStay) {
  Upload("rows");
  Edit("PRAGMA user_version = 3");
  EXPECT_THAT(Start(), IsError(StatusCode::kFailedPrecondition, "its format is 3"));
  Stop();
  scratch_.Write("journal.sqlite", std::string(8192, 'x'));
  EXPECT_THAT(Start(), IsError(StatusCode::kFailedPrecondition, "journal.sqlite"));
  EXPECT_FALSE(fs::is_empty(scratch_.path() / "files"));
}

int Overflow(const volatile int* depth) {
  const volatile int next = *depth + 1;
  return next == 0 ? 0 : Overflow(&next) + next;
}

class CrashNoteDeathTest : public JournalTest {
 protected:
  std::unique_ptr<CrashNote> Note() { return CrashNote::Open(*folder_).value(); }
};

TEST_F(CrashNoteDeathTest, AFaultOfTheDaemonsOwnIsNoted) {
  const auto die = [&](const std::function<void()>& fault) {
    const auto note = Note();
    note->CatchFaults();
    CrashNote::GuardThread();
    fault();
  };
  EXPECT_EXIT(die([] { raise(SIGKILL); }), testing::KilledBySignal(SIGKILL), "");
  EXPECT_EQ(Note()->previous(), "");
  EXPECT_EXIT(die(std::abort), testing::KilledBySignal(SIGABRT), "");
  EXPECT_EQ(Note()->previous(), "SIGABRT");
  const int depth = 0;
  EXPECT_DEATH(die([&] { Overflow(&depth); }), "");
  EXPECT_EQ(Note()->previous(), "SIGSEGV");
}

TEST_F(CrashNoteDeathTest, ShortMemoryIsNotedWhileItLasts) {
  const auto note = Note();
  note->WatchMemory(1);
  EXPECT_EQ(Note()->previous(), "it ran out of memory");
  note->WatchMemory(1024 * kGiB);
  EXPECT_EQ(Note()->previous(), "");
}

}  // namespace
}  // namespace ballast::server
