#include "server/store/journal/salvage.h"

#include <cstdint>
#include <filesystem>
#include <memory>
#include <set>
#include <string>
#include <system_error>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"

#include "base/status_macros.h"
#include "server/log/log.h"
#include "server/store/database.h"
#include "server/store/journal/change_count.h"
#include "server/store/journal/journal_tables.h"

namespace ballast::server {
namespace {

namespace fs = std::filesystem;
using Row = Database::Row;
using Sql = Database::Sql;

constexpr char kNewJournalFile[] = "journal.new";

absl::Status Checked(const std::error_code& error, const fs::path& path) {
  if (!error) return absl::OkStatus();
  return absl::InternalError(absl::StrCat(path.string(), ": ", error.message()));
}

absl::Status Remove(const fs::path& path) {
  std::error_code error;
  fs::remove(path, error);
  return Checked(error, path);
}

// Copies the rows of the old journal's table that can be read, and then drops the damaged ones.
absl::Status CopyIntactRows(Database& database, const JournalTable& table, int64_t format) {
  // A scan ends at the first damaged page, so there is one from each end, and one of the index.
  std::set<int64_t> rowids;
  for (const char* order : {"rowid", "rowid DESC", table.key}) {
    const std::string scan =
        absl::Substitute("SELECT rowid FROM old.$0 ORDER BY $1", table.name, order);
    const auto note = [&](const Row& row) {
      rowids.insert(row.Integer(0));
      return absl::OkStatus();
    };
    database.Run(Sql::OfLiterals(scan), {}, note).IgnoreError();
  }
  const std::string copy =
      absl::Substitute("INSERT INTO main.$0 SELECT * FROM old.$0 WHERE rowid = ?", table.name);
  for (const int64_t rowid : rowids) {
    const absl::Status copied = database.Run(Sql::OfLiterals(copy), {rowid});
    if (absl::IsResourceExhausted(copied)) return copied;
  }
  ASSIGN_OR_RETURN(const std::vector<int64_t> damaged, DamagedRows(database, table, format));
  const std::string drop = absl::Substitute("DELETE FROM main.$0 WHERE rowid = ?", table.name);
  for (const int64_t rowid : damaged) RETURN_IF_ERROR(database.Run(Sql::OfLiterals(drop), {rowid}));
  return absl::OkStatus();
}

// Fills an empty database from the journal at `old`.
absl::Status Rebuild(Database& database, const fs::path& old) {
  RETURN_IF_ERROR(database.Script(R"(
    PRAGMA locking_mode = EXCLUSIVE;
    PRAGMA synchronous = OFF;
    PRAGMA journal_mode = MEMORY;
  )"));
  RETURN_IF_ERROR(CreateTables(database));
  // With this, SQLite reads a file that is shorter than its header says.
  RETURN_IF_ERROR(database.Script("PRAGMA writable_schema = ON"));
  if (!database.Run("ATTACH CAST(? AS TEXT) AS old", {old.native()}).ok()) return absl::OkStatus();
  const int64_t format =
      database.Integer("SELECT 1 + count(*) FROM old.sqlite_schema WHERE name = 'changes'")
          .value_or(1);
  if (format == 1) {
    // Nothing else tells whether a job's files are all there.
    const auto is_ok = [](const Row& row) {
      return row.Bytes(0) == "ok" ? absl::OkStatus() : absl::InternalError("damaged");
    };
    if (!database.Run("PRAGMA old.integrity_check(files)", {}, is_ok).ok()) return absl::OkStatus();
  } else {
    RETURN_IF_ERROR(AddFormat2Columns(database));
    RETURN_IF_ERROR(database.Script("PRAGMA main.user_version = 2"));
  }
  for (const JournalTable& table : JournalTables()) {
    RETURN_IF_ERROR(CopyIntactRows(database, table, format));
  }
  database.Run("INSERT INTO main.machine SELECT boot_id FROM old.machine WHERE rowid = 1")
      .IgnoreError();
  RETURN_IF_ERROR(database.Script("DETACH old"));
  if (format != 1) {
    RETURN_IF_ERROR(database.Script(R"(
      DELETE FROM jobs WHERE file_count != (SELECT count(*) FROM files WHERE holder = id);
      DELETE FROM datasets WHERE sealed AND file_count != (SELECT count(*) FROM files WHERE holder = id);
    )"));
  }
  return database.Script(R"(
    DELETE FROM jobs WHERE kept_rows >= 0 AND NOT EXISTS (SELECT 1 FROM specs WHERE specs.id = jobs.id);
    DELETE FROM specs WHERE NOT EXISTS (SELECT 1 FROM jobs WHERE jobs.id = specs.id);
    DELETE FROM files WHERE NOT EXISTS (SELECT 1 FROM jobs WHERE id = holder)
                        AND NOT EXISTS (SELECT 1 FROM datasets WHERE id = holder);
  )");
}

}  // namespace

absl::Status SalvageJournal(const StateFolder& folder) {
  ASSIGN_OR_RETURN(const fs::path lost, folder.NewLostFolder());
  for (const char* name : {kJournalFile, kJournalLogFile, ChangeCount::kFileName}) {
    std::error_code error;
    if (!fs::exists(folder.path() / name, error)) continue;
    fs::copy_file(folder.path() / name, lost / name, error);
    RETURN_IF_ERROR(Checked(error, lost / name));
    RETURN_IF_ERROR(folder.SyncFile(lost / name));
  }

  const fs::path fresh = folder.path() / kNewJournalFile;
  RETURN_IF_ERROR(Remove(fresh));
  ASSIGN_OR_RETURN(std::unique_ptr<Database> database, Database::Open(fresh));
  database->KeepLog(true);
  RETURN_IF_ERROR(Rebuild(*database, folder.path() / kJournalFile));
  ASSIGN_OR_RETURN(const int64_t jobs, database->Integer("SELECT count(*) FROM main.jobs"));
  ASSIGN_OR_RETURN(const int64_t datasets, database->Integer("SELECT count(*) FROM main.datasets"));
  ASSIGN_OR_RETURN(const std::set<std::string> recorded, RecordedFiles(*database));
  database.reset();
  RETURN_IF_ERROR(folder.SyncFile(fresh));

  const std::vector<fs::path> others = folder.FilesOtherThan(recorded);
  RETURN_IF_ERROR(folder.MoveFiles(others, lost));
  RETURN_IF_ERROR(Remove(folder.path() / kJournalLogFile));
  std::error_code error;
  fs::rename(fresh, folder.path() / kJournalFile, error);
  RETURN_IF_ERROR(Checked(error, fresh));
  RETURN_IF_ERROR(Remove(folder.path() / ChangeCount::kFileName));
  LogWarning("the journal was recovered", {{"jobs", absl::StrCat(jobs)},
                                           {"datasets", absl::StrCat(datasets)},
                                           {"other_files", absl::StrCat(others.size())},
                                           {"moved_to", lost.string()}});
  return folder.SyncFile(folder.path());
}

}  // namespace ballast::server
