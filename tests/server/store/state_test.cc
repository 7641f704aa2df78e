#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <optional>

#include "absl/strings/str_format.h"

#include "base/arithmetic.h"
#include "base/checksum.h"
#include "server/store/access/input_files.h"
#include "server/store/crash_marker.h"
#include "server/store/dataset_store.h"
#include "server/store/journal/change_count.h"
#include "server/store/journal/journal.h"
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
  folder->DeleteUnreferencedFiles();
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
  folder->DeleteUnreferencedFiles();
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
  const auto file = folder->OpenExistingFile("ann", "2", 5, StoredFile::kNoChecksum);
  folder->DeleteUnreferencedFiles();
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
    if (folder_ != nullptr) folder_->StopDeletingFiles();
    datasets_.reset();
    journal_.reset();
    folder_.reset();
  }

  absl::Status Start(bool recover = false) {
    Stop();
    ASSIGN_OR_RETURN(folder_, StateFolder::Open(scratch_.path(), {.durable = true}));
    ASSIGN_OR_RETURN(journal_, Journal::Open(*folder_, recover));
    RETURN_IF_ERROR(datasets_.emplace(*folder_, *journal_, absl::Hours(1)).Recover());
    folder_->DeleteUnreferencedFiles();
    return absl::OkStatus();
  }

  // Returns the request that would seal it.
  v1::SealDatasetRequest Upload(std::string_view bytes) {
    DatasetStore::PartHeader header;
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
  std::optional<DatasetStore> datasets_;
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
  ASSERT_OK(datasets_->SyncUnsealedParts());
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
  ASSERT_OK_AND_ASSIGN(const std::vector<NamedFile> parts, datasets_->Parts("ann", seal.id()));
  EXPECT_THAT(InputFiles::Stored(parts).ReadAll(kMiB), IsError(StatusCode::kInternal, "3 bytes"));
  EXPECT_EQ(ReadFile(parts.at(0).file->path()), "all");
}

TEST_F(JournalTest, ALossOfPowerMayUndoOnlyWhatWasNotSynced) {
  ChangeCount(scratch_.path() / "files").Record(7, 10, /*synced=*/true);
  ChangeCount(scratch_.path() / "files").Record(7, 12, /*synced=*/false);
  const ChangeCount same_boot(scratch_.path() / "files");
  EXPECT_OK(same_boot.Check(7, 13));
  EXPECT_THAT(same_boot.Check(7, 11), IsError(StatusCode::kInternal, "11 of its 12"));
  EXPECT_THAT(same_boot.Check(8, 12), IsError(StatusCode::kInternal, "not the journal"));

  const std::string fields = absl::StrFormat("%20d %20d %20d another-boot", 7, 12, 10);
  scratch_.Write("files/CHANGES", absl::StrFormat("%10d %s\n", ExtendCrc32c(0, fields), fields));
  const ChangeCount later_boot(scratch_.path() / "files");
  EXPECT_OK(later_boot.Check(7, 10));
  EXPECT_THAT(later_boot.Check(7, 9), IsError(StatusCode::kInternal, "9 of its 10"));
}

TEST_F(JournalTest, ARecoveryKeepsNoDatasetThatHasLostTheRecordOfAPart) {
  const v1::SealDatasetRequest verified = Upload("kept");
  v1::SealDatasetRequest harmed = Upload("first part");
  DatasetStore::PartHeader header;
  header.set_dataset_id(harmed.id());
  header.set_part(1);
  *harmed.add_parts() =
      datasets_->AddAttempt("ann", header, folder_->NewFile("ann").value()).value();
  ASSERT_OK(datasets_->Seal("ann", verified));
  ASSERT_OK(datasets_->Seal("ann", harmed));
  Edit("UPDATE files SET size = 1 WHERE part = 1");
  EXPECT_THAT(Start(), IsError(StatusCode::kFailedPrecondition, "--recover"));
  ASSERT_OK(Start(/*recover=*/true));
  ASSERT_OK(Start());
  EXPECT_EQ(
      InputFiles::Stored(datasets_->Parts("ann", verified.id()).value()).ReadAll(kMiB).value(),
      "kept");
  EXPECT_THAT(datasets_->Parts("ann", harmed.id()), IsError(StatusCode::kNotFound, harmed.id()));
}

TEST_F(JournalTest, WhicheverByteChangesItIsRefusedOrWholeAndRecoveryLosesNoFile) {
  const v1::SealDatasetRequest seal = Upload("rows");
  ASSERT_OK(datasets_->Seal("ann", seal));
  const fs::path file = datasets_->Parts("ann", seal.id()).value().at(0).file->path();
  Stop();
  const std::string journal = ReadFile(scratch_.path() / "journal.sqlite");
  const std::string changes = ReadFile(scratch_.path() / "CHANGES");
  int refused = 0;
  // Past the header, which holds the format. Most bytes are zeros that nothing uses.
  for (size_t at = 100, used = 0; at < journal.size(); ++at) {
    if (journal[at] == 0 || ++used % 23 != 0) continue;
    SCOPED_TRACE(at);
    std::string flipped = journal;
    flipped[at] ^= 1;
    fs::remove(scratch_.path() / "journal.sqlite-wal");
    fs::remove_all(scratch_.path() / "lost");
    scratch_.Write("journal.sqlite", flipped);
    scratch_.Write("CHANGES", changes);
    scratch_.Write("files/" + file.filename().string(), "rows");
    if (Start().ok()) {
      EXPECT_EQ(
          InputFiles::Stored(datasets_->Parts("ann", seal.id()).value()).ReadAll(kMiB).value(),
          "rows");
    } else {
      ++refused;
      ASSERT_TRUE(fs::exists(file));
      ASSERT_OK(Start(/*recover=*/true));
      const fs::path lost = fs::directory_iterator(scratch_.path() / "lost")->path();
      EXPECT_EQ(ReadFile(fs::exists(file) ? file : lost / file.filename()), "rows");
    }
    Stop();
  }
  EXPECT_GT(refused, 10);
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
  std::unique_ptr<CrashMarker> Note() { return CrashMarker::Open(*folder_).value(); }
};

TEST_F(CrashNoteDeathTest, AFaultOfTheDaemonsOwnIsNoted) {
  const auto die = [&](const std::function<void()>& fault) {
    const auto note = Note();
    note->InstallFaultHandlers();
    CrashMarker::InstallSignalStack();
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
