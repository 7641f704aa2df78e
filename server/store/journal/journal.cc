#include "server/store/journal/journal.h"

#include <algorithm>
#include <filesystem>
#include <set>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"

#include "base/status_macros.h"
#include "server/log/log.h"
#include "server/store/journal/journal_tables.h"
#include "server/store/journal/migration.h"
#include "server/store/journal/salvage.h"

namespace ballast::server {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kFormatVersion = 2;

// An exclusive lock spares the shared memory that a network file system, or a full one, cannot
// give. It must be asked for before anything reads the file.
constexpr Database::Sql kSettings = R"(
  PRAGMA locking_mode = EXCLUSIVE;
  PRAGMA synchronous = OFF;
  PRAGMA temp_store = MEMORY;
  PRAGMA journal_size_limit = 8388608;
)";

// A journal's size is a multiple of this.
constexpr int64_t kLeastPageBytes = 512;

int64_t SizeOf(const fs::path& path) {
  std::error_code error;
  const int64_t size = fs::file_size(path, error);
  return error ? 0 : size;
}

absl::Status Parse(std::string_view bytes, google::protobuf::Message& message) {
  if (message.ParseFromString(bytes)) return absl::OkStatus();
  return absl::InternalError("the daemon's journal holds a damaged record");
}

}  // namespace

int64_t BytesOf(const FilesByRole& files_by_role) {
  int64_t bytes = 0;
  for (const auto& [role, files] : files_by_role) {
    for (const NamedFile& named : files) bytes += named.file->size();
  }
  return bytes;
}

int64_t Journal::ExtraBytes(const v1::Job& job) {
  return std::max<int64_t>(static_cast<int64_t>(job.ByteSizeLong()) - kRecordBytes, 0);
}

absl::StatusOr<std::unique_ptr<Journal>> Journal::Open(StateFolder& folder, bool recover) {
  std::unique_ptr<Journal> journal(new Journal(folder));
  absl::Status status = journal->Prepare();
  std::string advice;
  if (absl::IsInternal(status) && recover) {
    LogError("the journal is damaged", {{"error", std::string(status.message())}});
    journal.reset();
    status = SalvageJournal(folder);
    if (status.ok()) status = (journal = std::unique_ptr<Journal>(new Journal(folder)))->Prepare();
  } else if (absl::IsInternal(status)) {
    advice = absl::StrCat(
        ". Nothing has been deleted. Put back ", kJournalFile, " and any ", kJournalLogFile,
        " as they were, or start once with --recover, which keeps the jobs and datasets whose "
        "records are intact and moves all other files to the folder lost/");
  }
  if (status.ok()) return journal;
  return absl::FailedPreconditionError(
      absl::StrCat((folder.path() / kJournalFile).string(), ": ", status.message(), advice));
}

absl::StatusOr<int64_t> Journal::CheckIntegrity() {
  // SQLite would take a missing or empty file for a new one, and delete its log.
  const int64_t size = SizeOf(folder_.path() / kJournalFile);
  const bool has_log = SizeOf(folder_.path() / kJournalLogFile) > 0;
  const bool was_used = has_log || change_count_.is_known() || !folder_.FilesOtherThan({}).empty();
  if (size == 0 && was_used) return absl::InternalError("it is missing or empty");
  if (size % kLeastPageBytes != 0 && !has_log) return absl::InternalError("its end is cut off");

  ASSIGN_OR_RETURN(database_, Database::Open(folder_.path() / kJournalFile));
  database_->KeepLog(true);
  RETURN_IF_ERROR(database_->Script(kSettings));
  ASSIGN_OR_RETURN(const int64_t format, database_->Integer("PRAGMA user_version"));
  if (format > kFormatVersion) {
    return absl::FailedPreconditionError(absl::StrCat(
        "its format is ", format, ", and this release reads only up to ", kFormatVersion));
  }
  if (format == 0 && !was_used) return format;
  if (format <= 0) return absl::InternalError("its header is damaged");
  RETURN_IF_ERROR(CheckTables(*database_, format));
  if (format > 1) {
    ASSIGN_OR_RETURN(id_, database_->Integer("SELECT journal FROM changes"));
    ASSIGN_OR_RETURN(changes_, database_->Integer("SELECT count FROM changes"));
  }
  RETURN_IF_ERROR(change_count_.Check(id_, changes_));
  if (!change_count_.is_known()) RETURN_IF_ERROR(AccountForFiles(has_log));
  return format;
}

// With no count of changes, a file that the journal lacks may be either the remains of an upload or
// a part of what the journal has lost. Only a daemon that was killed leaves such remains, and it
// leaves its log too.
absl::Status Journal::AccountForFiles(bool has_log) {
  ASSIGN_OR_RETURN(const std::set<std::string> recorded, RecordedFiles(*database_));
  const std::vector<fs::path> others = folder_.FilesOtherThan(recorded);
  if (others.empty()) return absl::OkStatus();
  if (!has_log) {
    return absl::InternalError(
        absl::StrCat("it does not account for ", others.size(),
                     " of the stored files, so its write-ahead log may be lost"));
  }
  ASSIGN_OR_RETURN(const fs::path lost, folder_.NewLostFolder());
  LogWarning("files that the journal does not account for are set aside",
             {{"files", absl::StrCat(others.size())}, {"moved_to", lost.string()}});
  return folder_.MoveFiles(others, lost);
}

absl::Status Journal::Prepare() {
  ASSIGN_OR_RETURN(const int64_t format, CheckIntegrity());
  database_->KeepLog(false);
  RETURN_IF_ERROR(folder_.durable() ? database_->Script("PRAGMA synchronous = FULL")
                                    : database_->Script("PRAGMA wal_autocheckpoint = 64"));
  if (format == 0) RETURN_IF_ERROR(CreateTables(*database_));
  if (format <= 1) RETURN_IF_ERROR(database_->Transact([&] { return MigrateFromFormat1(); }));
  RETURN_IF_ERROR(database_->Script("PRAGMA journal_mode = WAL"));
  if (folder_.durable()) {
    RETURN_IF_ERROR(MaintainRowChecksums(*database_));
    ASSIGN_OR_RETURN(id_, database_->Integer("SELECT journal FROM changes"));
    change_count_.Record(id_, changes_, /*synced=*/false);
  }
  // Parts are synced only when they are sealed, so the others may not have outlived the machine.
  RETURN_IF_ERROR(database_->Run("SELECT boot_id FROM machine", {}, [&](const Database::Row& row) {
    boot_recorded_ = row.Bytes(0) == BootId();
    parts_are_stale_ = !boot_recorded_;
    return absl::OkStatus();
  }));
  // A full disk must not stop the start, or nothing would ever expire.
  if (!boot_recorded_) boot_recorded_ = database_->Transact([&] { return RecordBootId(); }).ok();
  return absl::OkStatus();
}

absl::Status Journal::MigrateFromFormat1() {
  // Rows are changed only once this scan has ended, so that it meets none twice.
  std::vector<std::string> ids;
  RETURN_IF_ERROR(database_->Run("SELECT id FROM specs JOIN jobs USING (id)", {},
                                 [&](const Database::Row& row) {
                                   ids.emplace_back(row.Bytes(0));
                                   return absl::OkStatus();
                                 }));
  for (const std::string& id : ids) {
    v1::Job job;
    v1::JobSpec spec;
    const auto read = [&](const Database::Row& row) {
      RETURN_IF_ERROR(Parse(row.Bytes(0), job));
      return Parse(row.Bytes(1), spec);
    };
    RETURN_IF_ERROR(database_->Run(
        "SELECT description, spec FROM jobs JOIN specs USING (id) WHERE id = ?", {id}, read));
    SetFormat1Defaults(*job.mutable_spec());
    SetFormat1Defaults(spec);
    SetQuote(job, spec);
    if (job.has_oversample()) {
      SetRecordedChoices(job.oversample(), *spec.mutable_oversample());
      SetHeader(job.oversample(), *spec.mutable_input());
    }
    RETURN_IF_ERROR(database_->Run("UPDATE jobs SET description = ? WHERE id = ?",
                                   {job.SerializeAsString(), id}));
    RETURN_IF_ERROR(
        database_->Run("UPDATE specs SET spec = ? WHERE id = ?", {spec.SerializeAsString(), id}));
  }
  RETURN_IF_ERROR(AddFormat2Columns(*database_));
  return database_->Script("PRAGMA user_version = 2");
}

absl::Status Journal::RecordBootId() {
  if (parts_are_stale_) {
    RETURN_IF_ERROR(database_->Run(
        "DELETE FROM files WHERE holder IN (SELECT id FROM datasets WHERE NOT sealed)"));
  }
  return database_->Run("REPLACE INTO machine (rowid, boot_id) VALUES (1, ?)", {BootId()});
}

absl::Status Journal::MarkPartsSynced() {
  return Change(/*synced=*/true, [&] {
    if (!std::exchange(boot_recorded_, false)) return absl::OkStatus();
    parts_are_stale_ = false;
    return database_->Run("DELETE FROM machine");
  });
}

absl::Status Journal::ChecksumOldFiles() {
  std::vector<std::string> names;
  {
    const std::lock_guard lock(mutex_);
    RETURN_IF_ERROR(database_->Run("SELECT DISTINCT file FROM files WHERE crc32c = ?",
                                   {StoredFile::kNoChecksum}, [&](const Database::Row& row) {
                                     names.emplace_back(row.Bytes(0));
                                     return absl::OkStatus();
                                   }));
  }
  if (names.empty()) return absl::OkStatus();
  return Change(/*synced=*/true, [&] {
    for (const std::string& name : names) {
      const int64_t crc32c = folder_.Crc32cOf(name).value_or(StoredFile::kNoChecksum);
      RETURN_IF_ERROR(database_->Run("UPDATE files SET crc32c = ? WHERE file = ?", {crc32c, name}));
    }
    return absl::OkStatus();
  });
}

absl::StatusOr<std::vector<DatasetRecord>> Journal::LoadDatasets() {
  ChecksumOldFiles().IgnoreError();  // On a full disk, the next daemon does it.
  std::vector<DatasetRecord> records;
  const auto read = [&](const Database::Row& row) {
    DatasetRecord& record =
        records.emplace_back(DatasetRecord{.caller = std::string(row.Bytes(0))});
    RETURN_IF_ERROR(Parse(row.Bytes(1), record.dataset));
    const auto take = [&](std::string_view /*role*/, auto key, NamedFile file) {
      std::error_code error;
      if (record.dataset.sealed() || (!parts_are_stale_ && fs::exists(file.file->path(), error))) {
        record.attempts[key] = std::move(file);
      }
    };
    return LoadFiles(record.caller, record.dataset.id(), take);
  };
  const std::lock_guard lock(mutex_);
  RETURN_IF_ERROR(
      database_->Run("SELECT caller, description FROM datasets ORDER BY rowid", {}, read));
  return records;
}

absl::StatusOr<std::vector<JobRecord>> Journal::LoadJobs() {
  std::vector<JobRecord> records;
  const auto read = [&](const Database::Row& row) {
    JobRecord& record =
        records.emplace_back(JobRecord{.caller = std::string(row.Bytes(0)),
                                       .retained = {.rows = row.Integer(1),
                                                    .release = std::string(row.Bytes(2)),
                                                    .generator = row.Integer(3)},
                                       .spec_hash = row.Integer(4),
                                       .spec_bytes = row.Integer(5),
                                       .crashes = static_cast<int>(row.Integer(6)),
                                       .cancelled = row.Integer(7) != 0});
    RETURN_IF_ERROR(Parse(row.Bytes(8), record.job));
    RETURN_IF_ERROR(
        LoadFiles(record.caller, record.job.id(), [&](std::string_view role, auto, NamedFile file) {
          record.retained.files[std::string(role)].push_back(std::move(file));
        }));
    return absl::OkStatus();
  };
  const std::lock_guard lock(mutex_);
  RETURN_IF_ERROR(database_->Run(
      "SELECT caller, kept_rows, made_by, generator, spec_hash, spec_bytes, crashes, cancelled, "
      "description FROM jobs ORDER BY rowid",
      {}, read));
  return records;
}

absl::Status Journal::SaveDataset(const DatasetRecord& record) {
  return Change(/*synced=*/false, [&] { return PutDataset(record); });
}

absl::Status Journal::AddAttempt(const DatasetRecord& record, DatasetRecord::Key key,
                                 const NamedFile& file) {
  if (!boot_recorded_) {
    RETURN_IF_ERROR(Change(/*synced=*/true, [&] { return RecordBootId(); }));
    boot_recorded_ = true;
  }
  return Change(/*synced=*/false, [&] {
    RETURN_IF_ERROR(PutDataset(record));
    return PutFile(record.dataset.id(), "", key, file);
  });
}

absl::Status Journal::SealDataset(const DatasetRecord& record) {
  return Change(/*synced=*/true, [&] {
    const std::string& id = record.dataset.id();
    RETURN_IF_ERROR(DropFiles(id));
    for (const auto& [key, file] : record.attempts) RETURN_IF_ERROR(PutFile(id, "", key, file));
    return PutDataset(record);
  });
}

absl::Status Journal::AddJob(const JobRecord& record, const v1::JobSpec& submitted) {
  RETURN_IF_ERROR(SyncFiles(record.retained.files));
  const std::string& id = record.job.id();
  const std::string spec = submitted.SerializeAsString();
  return Change(/*synced=*/true, [&] {
    RETURN_IF_ERROR(database_->Run(
        "INSERT INTO jobs (id, caller, spec_hash, spec_bytes, crashes, cancelled, description) "
        "VALUES (?, ?, ?, ?, 0, 0, ?)",
        {id, record.caller, record.spec_hash, record.spec_bytes, record.job.SerializeAsString()}));
    RETURN_IF_ERROR(database_->Run("INSERT INTO specs (id, spec) VALUES (?, ?)", {id, spec}));
    return PutRetained(id, record.retained);
  });
}

absl::StatusOr<v1::JobSpec> Journal::SubmittedSpec(const std::string& id) {
  absl::StatusOr<v1::JobSpec> spec = absl::NotFoundError(absl::StrCat("job ", id, " was deleted"));
  const std::lock_guard lock(mutex_);
  RETURN_IF_ERROR(database_->Run(
      "SELECT spec FROM specs WHERE id = ?", {id},
      [&](const Database::Row& row) { return Parse(row.Bytes(0), spec.emplace()); }));
  return spec;
}

absl::Status Journal::SaveJob(const v1::Job& job, int crashes) {
  return Change(/*synced=*/false, [&] {
    return database_->Run("UPDATE jobs SET description = ?, crashes = ? WHERE id = ?",
                          {job.SerializeAsString(), crashes, job.id()});
  });
}

absl::Status Journal::MarkCancelled(const std::string& id) {
  return Change(/*synced=*/true,
                [&] { return database_->Run("UPDATE jobs SET cancelled = 1 WHERE id = ?", {id}); });
}

absl::Status Journal::FinishJob(const v1::Job& job, const RetainedData& retained) {
  RETURN_IF_ERROR(SyncFiles(retained.files));
  return Change(/*synced=*/true, [&] {
    RETURN_IF_ERROR(database_->Run("UPDATE jobs SET description = ? WHERE id = ?",
                                   {job.SerializeAsString(), job.id()}));
    if (database_->changes() == 0) return absl::OkStatus();
    if (retained.rows < 0) {
      RETURN_IF_ERROR(database_->Run("DELETE FROM specs WHERE id = ?", {job.id()}));
    }
    return PutRetained(job.id(), retained);
  });
}

absl::Status Journal::Remove(std::span<const std::string> ids) {
  if (ids.empty()) return absl::OkStatus();
  return Change(/*synced=*/true, [&] {
    for (const std::string& id : ids) {
      RETURN_IF_ERROR(database_->Run("DELETE FROM datasets WHERE id = ?", {id}));
      RETURN_IF_ERROR(database_->Run("DELETE FROM jobs WHERE id = ?", {id}));
      RETURN_IF_ERROR(database_->Run("DELETE FROM specs WHERE id = ?", {id}));
      RETURN_IF_ERROR(DropFiles(id));
    }
    return absl::OkStatus();
  });
}

absl::Status Journal::Change(bool synced, const std::function<absl::Status()>& work) {
  const std::lock_guard lock(mutex_);
  absl::Status status;
  if (folder_.durable()) {
    status = synced ? database_->Script("PRAGMA synchronous = FULL")
                    : database_->Script("PRAGMA synchronous = NORMAL");
  }
  const auto counted = [&] {
    RETURN_IF_ERROR(work());
    return database_->Run("UPDATE changes SET count = ?", {changes_ + 1});
  };
  if (status.ok())
    status = folder_.durable() ? database_->Transact(counted) : database_->Transact(work);
  if (status.ok() && folder_.durable()) change_count_.Record(id_, ++changes_, synced);
  if (!status.ok()) {
    ++errors_;
    LogError(status.message());
  }
  return status;
}

absl::Status Journal::SyncFiles(const FilesByRole& files_by_role) const {
  for (const auto& [role, files] : files_by_role) RETURN_IF_ERROR(folder_.Sync(files));
  return absl::OkStatus();
}

absl::Status Journal::PutDataset(const DatasetRecord& record) {
  const v1::Dataset& dataset = record.dataset;
  return database_->Run(
      "INSERT INTO datasets (id, caller, sealed, description, file_count) VALUES (?1, ?2, ?3, ?4, "
      "?5) "
      "ON CONFLICT (id) DO UPDATE SET sealed = ?3, description = ?4, file_count = ?5",
      {dataset.id(), record.caller, int64_t{dataset.sealed()}, dataset.SerializeAsString(),
       std::ssize(record.attempts)});
}

absl::Status Journal::PutFile(std::string_view holder, std::string_view role,
                              DatasetRecord::Key key, const NamedFile& file) {
  return database_->Run(
      "REPLACE INTO files (holder, role, part, attempt, file, size, name, folder, crc32c) "
      "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
      {holder, role, key.first, key.second, file.file->path().filename().native(),
       file.file->size(), file.name, file.folder, file.file->crc32c()});
}

absl::Status Journal::PutRetained(std::string_view id, const RetainedData& retained) {
  RETURN_IF_ERROR(DropFiles(id));
  for (const auto& [role, files] : retained.files) {
    for (int32_t part = 0; part < files.size(); ++part) {
      RETURN_IF_ERROR(PutFile(id, role, {part, 0}, files[part]));
    }
  }
  return database_->Run(
      "UPDATE jobs SET kept_rows = ?, made_by = ?, generator = ?, "
      "file_count = (SELECT count(*) FROM files WHERE holder = id) WHERE id = ?",
      {retained.rows, retained.release, retained.generator, id});
}

absl::Status Journal::DropFiles(std::string_view holder) {
  return database_->Run("DELETE FROM files WHERE holder = ?", {holder});
}

absl::Status Journal::LoadFiles(
    const std::string& caller, std::string_view holder,
    const std::function<void(std::string_view, DatasetRecord::Key, NamedFile)>& take) {
  const auto read = [&](const Database::Row& row) {
    const std::string name(row.Bytes(3));
    NamedFile file{.name = std::string(row.Bytes(5)),
                   .file = folder_.OpenExistingFile(caller, name, row.Integer(4), row.Integer(7)),
                   .folder = std::string(row.Bytes(6))};
    if (SizeOf(file.file->path()) != file.file->size()) {
      LogError("a file is missing from the state folder, or has another size",
               {{"file", name}, {"holder", std::string(holder)}});
    }
    take(row.Bytes(0), {row.Integer(1), row.Integer(2)}, std::move(file));
    return absl::OkStatus();
  };
  return database_->Run(
      "SELECT role, part, attempt, file, size, name, folder, crc32c FROM files WHERE holder = ? "
      "ORDER BY role, part, attempt",
      {holder}, read);
}

}  // namespace ballast::server
