#include "server/store/journal/journal_tables.h"

#include <array>
#include <memory>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"

#include "ballast/v1/dataset.pb.h"
#include "ballast/v1/job.pb.h"
#include "base/status_macros.h"

namespace ballast::server {
namespace {

// A `description` is a ballast.v1 Dataset or Job, and a `spec` the JobSpec as it was submitted,
// with whatever a migration has added.
constexpr Database::Sql kFormat1 = R"(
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
  PRAGMA user_version = 1;
  COMMIT;
)";

// `changes` tells this journal from others, and counts its transactions. The `file_count` of a job
// or a sealed dataset is that of its rows in `files`, so that a recovery never keeps only some.
constexpr Database::Sql kFormat2Columns = R"(
  CREATE TABLE changes (journal INTEGER, count INTEGER);
  INSERT INTO changes VALUES (random(), 0);
  ALTER TABLE datasets ADD file_count INTEGER;
  ALTER TABLE jobs ADD file_count INTEGER;
  ALTER TABLE files ADD crc32c INTEGER DEFAULT -1;
  UPDATE datasets SET file_count = (SELECT count(*) FROM files WHERE holder = id);
  UPDATE jobs SET file_count = (SELECT count(*) FROM files WHERE holder = id);
)";

absl::Status ForEachTable(Database& database, std::string_view script) {
  for (const JournalTable& table : JournalTables()) {
    RETURN_IF_ERROR(database.Script(
        Database::Sql::OfLiterals(absl::Substitute(script, table.name, table.values))));
  }
  return absl::OkStatus();
}

}  // namespace

std::span<const JournalTable> JournalTables() {
  static const std::array<JournalTable, 4> tables = {{
      {"datasets", "id", "id, caller, sealed, description, file_count", "description",
       &v1::Dataset::default_instance()},
      {"jobs", "id",
       "id, caller, spec_hash, spec_bytes, crashes, cancelled, kept_rows, made_by, generator, "
       "description, file_count",
       "description", &v1::Job::default_instance()},
      {"specs", "id", "id, spec", "spec", &v1::JobSpec::default_instance()},
      {"files", "holder", "holder, role, part, attempt, file, size, name, folder, crc32c", nullptr,
       nullptr},
  }};
  return tables;
}

absl::Status CreateTables(Database& database) { return database.Script(kFormat1); }

absl::Status AddFormat2Columns(Database& database) {
  RETURN_IF_ERROR(database.Script(kFormat2Columns));
  return ForEachTable(database,
                      "ALTER TABLE $0 ADD row_crc INTEGER; UPDATE $0 SET row_crc = crc($1)");
}

absl::Status MaintainRowChecksums(Database& database) {
  return ForEachTable(database, R"(
    CREATE TEMP TRIGGER $0_inserted AFTER INSERT ON main.$0
      BEGIN UPDATE $0 SET row_crc = crc($1) WHERE rowid = NEW.rowid; END;
    CREATE TEMP TRIGGER $0_updated AFTER UPDATE OF $1 ON main.$0
      BEGIN UPDATE $0 SET row_crc = crc($1) WHERE rowid = NEW.rowid; END;
  )");
}

absl::StatusOr<std::vector<int64_t>> DamagedRows(Database& database, const JournalTable& table,
                                                 int64_t format) {
  std::vector<int64_t> damaged;
  if (format == 1 && table.message == nullptr) return damaged;
  const std::string query =
      format == 1
          ? absl::Substitute("SELECT rowid, $1 FROM main.$0", table.name, table.message_column)
          : absl::Substitute("SELECT rowid FROM main.$0 WHERE row_crc IS NOT crc($1)", table.name,
                             table.values);
  RETURN_IF_ERROR(database.Run(Database::Sql::OfLiterals(query), {}, [&](const Database::Row& row) {
    if (format != 1 || row.Bytes(1).empty() ||
        !std::unique_ptr<google::protobuf::Message>(table.message->New())
             ->ParseFromString(row.Bytes(1))) {
      damaged.push_back(row.Integer(0));
    }
    return absl::OkStatus();
  }));
  return damaged;
}

absl::Status CheckTables(Database& database, int64_t format) {
  RETURN_IF_ERROR(database.Run("PRAGMA integrity_check(1)", {}, [](const Database::Row& row) {
    return row.Bytes(0) == "ok" ? absl::OkStatus()
                                : absl::InternalError("its structure is damaged");
  }));
  for (const JournalTable& table : JournalTables()) {
    ASSIGN_OR_RETURN(const std::vector<int64_t> damaged, DamagedRows(database, table, format));
    if (damaged.empty()) continue;
    return absl::InternalError(absl::StrCat("its table of ", table.name, " has a damaged row"));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::set<std::string>> RecordedFiles(Database& database) {
  std::set<std::string> names;
  RETURN_IF_ERROR(database.Run("SELECT file FROM main.files", {}, [&](const Database::Row& row) {
    names.emplace(row.Bytes(0));
    return absl::OkStatus();
  }));
  return names;
}

}  // namespace ballast::server
