#include "server/store/journal.h"

#include <algorithm>
#include <fstream>
#include <utility>

#include "absl/strings/str_cat.h"

#include "base/status_macros.h"
#include "server/log/log.h"
#include "server/store/migration.h"

namespace ballast::server {
namespace {

using Row = Database::Row;

constexpr char kFileName[] = "journal.sqlite";
constexpr int64_t kFormatVersion = 2;

// An exclusive lock spares the shared memory that a network file system, or a full one, cannot
// give. It must be asked for before anything reads the file.
constexpr Database::Sql kSettings = R"(
  PRAGMA locking_mode = EXCLUSIVE;
  PRAGMA synchronous = OFF;
  PRAGMA journal_size_limit = 8388608;
)";

// A `description` is a ballast.v1 Dataset or Job, and a `spec` the JobSpec as it was submitted,
// with whatever a migration has added.
constexpr Database::Sql kSchema = R"(
  PRAGMA auto_vacuum = FULL;
  BEGIN;
  CREATE TABLE machine (boot_id BLOB);
  CREATE TABLE datasets (id BLOB UNIQUE, caller BLOB, sealed INTEGER, description BLOB);
  CREATE TABLE jobs (id BLOB UNIQUE, caller BLOB, spec_hash INTEGER, spec_bytes INTEGER,
                     crashes INTEGER, cancelled INTEGER, kept_rows INTEGER, made_by BLOB,
                     generator INTEGER, description BLOB);
  CREATE TABLE specs (id BLOB UNIQUE, spec BLOB);
  CREATE TABLE files (holder BLOB, role BLOB, part INTEGER, attempt INTEGER, file BLOB,
                      size INTEGER, name BLOB, folder BLOB, UNIQUE (holder, role, part, attempt));
  PRAGMA user_version = 2;
  COMMIT;
)";

// Differs each time that the machine starts.
std::string BootId() {
  std::string id;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> id;
  return id;
}

absl::Status Parse(std::string_view bytes, google::protobuf::Message& message) {
  if (message.ParseFromString(bytes)) return absl::OkStatus();
  return absl::InternalError("the daemon's journal holds a damaged record");
}

}  // namespace

int64_t BytesOf(const Holdings& holdings) {
  int64_t bytes = 0;
  for (const auto& [role, files] : holdings) {
    for (const NamedFile& named : files) bytes += named.file->size();
  }
  return bytes;
}

int64_t Journal::ExtraBytes(const v1::Job& job) {
  return std::max<int64_t>(static_cast<int64_t>(job.ByteSizeLong()) - kRecordBytes, 0);
}

absl::StatusOr<std::unique_ptr<Journal>> Journal::Open(StateFolder& folder) {
  ASSIGN_OR_RETURN(std::unique_ptr<Database> database, Database::Open(folder.path() / kFileName));
  std::unique_ptr<Journal> journal(new Journal(folder, std::move(database)));
  const absl::Status status = journal->Prepare();
  if (status.ok()) return journal;
  return absl::FailedPreconditionError(
      absl::StrCat((folder.path() / kFileName).string(), ": ", status.message()));
}

absl::Status Journal::Prepare() {
  RETURN_IF_ERROR(database_->Script(kSettings));
  RETURN_IF_ERROR(folder_.durable() ? database_->Script("PRAGMA synchronous = FULL")
                                    : database_->Script("PRAGMA wal_autocheckpoint = 64"));
  int64_t version = 0;
  RETURN_IF_ERROR(database_->Run("PRAGMA user_version", {}, [&](const Row& row) {
    version = row.Integer(0);
    return absl::OkStatus();
  }));
  if (version > kFormatVersion) {
    return absl::FailedPreconditionError(absl::StrCat(
        "its format is ", version, ", and this release reads only up to ", kFormatVersion));
  }
  if (version == 0) RETURN_IF_ERROR(database_->Script(kSchema));
  RETURN_IF_ERROR(database_->Script("PRAGMA journal_mode = WAL"));
  if (version == 1) RETURN_IF_ERROR(database_->Transact([&] { return MigrateFromFormat1(); }));
  // Parts are synced only when they are sealed, so the others may not have outlived the machine.
  RETURN_IF_ERROR(database_->Run("SELECT boot_id FROM machine", {}, [&](const Row& row) {
    boot_claimed_ = row.Bytes(0) == BootId();
    parts_are_stale_ = !boot_claimed_;
    return absl::OkStatus();
  }));
  // A full disk must not stop the start, or nothing would ever expire.
  if (!boot_claimed_) boot_claimed_ = database_->Transact([&] { return ClaimBoot(); }).ok();
  return absl::OkStatus();
}

absl::Status Journal::MigrateFromFormat1() {
  // Rows are changed only once this scan has ended, so that it meets none twice.
  std::vector<std::string> ids;
  RETURN_IF_ERROR(
      database_->Run("SELECT id FROM specs JOIN jobs USING (id)", {}, [&](const Row& row) {
        ids.emplace_back(row.Bytes(0));
        return absl::OkStatus();
      }));
  for (const std::string& id : ids) {
    v1::Job job;
    v1::JobSpec spec;
    const auto read = [&](const Row& row) {
      RETURN_IF_ERROR(Parse(row.Bytes(0), job));
      return Parse(row.Bytes(1), spec);
    };
    RETURN_IF_ERROR(database_->Run(
        "SELECT description, spec FROM jobs JOIN specs USING (id) WHERE id = ?", {id}, read));
    StateFormat1Defaults(*job.mutable_spec());
    StateFormat1Defaults(spec);
    StateQuote(job, spec);
    if (job.has_oversample()) StateChoices(job.oversample(), *spec.mutable_oversample());
    RETURN_IF_ERROR(database_->Run("UPDATE jobs SET description = ? WHERE id = ?",
                                   {job.SerializeAsString(), id}));
    RETURN_IF_ERROR(
        database_->Run("UPDATE specs SET spec = ? WHERE id = ?", {spec.SerializeAsString(), id}));
  }
  return database_->Script("PRAGMA user_version = 2");
}

absl::Status Journal::ClaimBoot() {
  if (parts_are_stale_) {
    RETURN_IF_ERROR(database_->Run(
        "DELETE FROM files WHERE holder IN (SELECT id FROM datasets WHERE NOT sealed)"));
  }
  const std::string boot_id = BootId();
  return database_->Run("REPLACE INTO machine (rowid, boot_id) VALUES (1, ?)", {boot_id});
}

absl::Status Journal::TrustParts() {
  return Change(/*synced=*/true, [&] {
    if (!std::exchange(boot_claimed_, false)) return absl::OkStatus();
    parts_are_stale_ = false;
    return database_->Run("DELETE FROM machine");
  });
}

absl::StatusOr<std::vector<DatasetRecord>> Journal::LoadDatasets() {
  std::vector<DatasetRecord> records;
  std::vector<std::string> damaged;
  const auto read = [&](const Row& row) {
    DatasetRecord record{.caller = std::string(row.Bytes(0))};
    RETURN_IF_ERROR(Parse(row.Bytes(1), record.dataset));
    RETURN_IF_ERROR(LoadFiles(record.caller, record.dataset.id(),
                              [&](std::string_view, auto key, NamedFile file) {
                                record.attempts[key] = std::move(file);
                              }));
    if (parts_are_stale_ && !record.dataset.sealed()) record.attempts.clear();
    const auto is_missing = [](const auto& attempt) { return attempt.second.file == nullptr; };
    if (std::erase_if(record.attempts, is_missing) > 0 && record.dataset.sealed()) {
      damaged.push_back(record.dataset.id());
    } else {
      records.push_back(std::move(record));
    }
    return absl::OkStatus();
  };
  {
    const std::lock_guard lock(mutex_);
    RETURN_IF_ERROR(
        database_->Run("SELECT caller, description FROM datasets ORDER BY rowid", {}, read));
  }
  Remove(damaged).IgnoreError();
  return records;
}

absl::StatusOr<std::vector<JobRecord>> Journal::LoadJobs() {
  std::vector<JobRecord> records;
  const auto read = [&](const Row& row) {
    JobRecord& record =
        records.emplace_back(JobRecord{.caller = std::string(row.Bytes(0)),
                                       .kept = {.rows = row.Integer(1),
                                                .release = std::string(row.Bytes(2)),
                                                .generator = row.Integer(3)},
                                       .spec_hash = row.Integer(4),
                                       .spec_bytes = row.Integer(5),
                                       .crashes = static_cast<int>(row.Integer(6)),
                                       .cancelled = row.Integer(7) != 0});
    RETURN_IF_ERROR(Parse(row.Bytes(8), record.job));
    RETURN_IF_ERROR(
        LoadFiles(record.caller, record.job.id(), [&](std::string_view role, auto, NamedFile file) {
          record.kept.files[std::string(role)].push_back(std::move(file));
        }));
    std::erase_if(record.kept.files, [](const auto& holding) {
      return std::ranges::any_of(holding.second, [](const NamedFile& one) { return !one.file; });
    });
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
  if (!boot_claimed_) {
    RETURN_IF_ERROR(Change(/*synced=*/true, [&] { return ClaimBoot(); }));
    boot_claimed_ = true;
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
  RETURN_IF_ERROR(SyncFiles(record.kept.files));
  const std::string& id = record.job.id();
  const std::string spec = submitted.SerializeAsString();
  return Change(/*synced=*/true, [&] {
    RETURN_IF_ERROR(database_->Run(
        "INSERT INTO jobs (id, caller, spec_hash, spec_bytes, crashes, cancelled, description) "
        "VALUES (?, ?, ?, ?, 0, 0, ?)",
        {id, record.caller, record.spec_hash, record.spec_bytes, record.job.SerializeAsString()}));
    RETURN_IF_ERROR(database_->Run("INSERT INTO specs VALUES (?, ?)", {id, spec}));
    return PutKept(id, record.kept);
  });
}

absl::StatusOr<v1::JobSpec> Journal::SubmittedSpec(const std::string& id) {
  absl::StatusOr<v1::JobSpec> spec = absl::NotFoundError(absl::StrCat("job ", id, " was deleted"));
  const std::lock_guard lock(mutex_);
  RETURN_IF_ERROR(database_->Run("SELECT spec FROM specs WHERE id = ?", {id}, [&](const Row& row) {
    return Parse(row.Bytes(0), spec.emplace());
  }));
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

absl::Status Journal::FinishJob(const v1::Job& job, const Kept& kept) {
  RETURN_IF_ERROR(SyncFiles(kept.files));
  return Change(/*synced=*/true, [&] {
    RETURN_IF_ERROR(database_->Run("UPDATE jobs SET description = ? WHERE id = ?",
                                   {job.SerializeAsString(), job.id()}));
    if (database_->changes() == 0) return absl::OkStatus();
    if (kept.rows < 0) {
      RETURN_IF_ERROR(database_->Run("DELETE FROM specs WHERE id = ?", {job.id()}));
    }
    return PutKept(job.id(), kept);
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
  if (status.ok()) status = database_->Transact(work);
  if (!status.ok()) {
    ++errors_;
    LogError(status.message());
  }
  return status;
}

absl::Status Journal::SyncFiles(const Holdings& holdings) const {
  for (const auto& [role, files] : holdings) RETURN_IF_ERROR(folder_.Sync(files));
  return absl::OkStatus();
}

absl::Status Journal::PutDataset(const DatasetRecord& record) {
  const v1::Dataset& dataset = record.dataset;
  return database_->Run(
      "INSERT INTO datasets VALUES (?1, ?2, ?3, ?4) "
      "ON CONFLICT (id) DO UPDATE SET sealed = ?3, description = ?4",
      {dataset.id(), record.caller, int64_t{dataset.sealed()}, dataset.SerializeAsString()});
}

absl::Status Journal::PutFile(std::string_view holder, std::string_view role,
                              DatasetRecord::Key key, const NamedFile& file) {
  return database_->Run("REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                        {holder, role, key.first, key.second, file.file->path().filename().native(),
                         file.file->size(), file.name, file.folder});
}

absl::Status Journal::PutKept(std::string_view id, const Kept& kept) {
  RETURN_IF_ERROR(DropFiles(id));
  for (const auto& [role, files] : kept.files) {
    for (int32_t part = 0; part < files.size(); ++part) {
      RETURN_IF_ERROR(PutFile(id, role, {part, 0}, files[part]));
    }
  }
  return database_->Run("UPDATE jobs SET kept_rows = ?, made_by = ?, generator = ? WHERE id = ?",
                        {kept.rows, kept.release, kept.generator, id});
}

absl::Status Journal::DropFiles(std::string_view holder) {
  return database_->Run("DELETE FROM files WHERE holder = ?", {holder});
}

absl::Status Journal::LoadFiles(
    const std::string& caller, std::string_view holder,
    const std::function<void(std::string_view, DatasetRecord::Key, NamedFile)>& take) {
  const auto read = [&](const Row& row) {
    const std::string name(row.Bytes(3));
    NamedFile file{.name = std::string(row.Bytes(5)),
                   .file = folder_.Adopt(caller, name, row.Integer(4)),
                   .folder = std::string(row.Bytes(6))};
    if (file.file == nullptr) {
      LogError("a file is missing from the state folder, or has another size",
               {{"file", name}, {"holder", std::string(holder)}});
    }
    take(row.Bytes(0), {row.Integer(1), row.Integer(2)}, std::move(file));
    return absl::OkStatus();
  };
  return database_->Run(
      "SELECT role, part, attempt, file, size, name, folder FROM files WHERE holder = ? "
      "ORDER BY role, part, attempt",
      {holder}, read);
}

}  // namespace ballast::server
