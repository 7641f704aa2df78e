// The tables of the journal, and the checks that tell whether they are whole.

#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "google/protobuf/message.h"

#include "server/store/database.h"

namespace ballast::server {

inline constexpr char kJournalFile[] = "journal.sqlite";
inline constexpr char kJournalLogFile[] = "journal.sqlite-wal";

// A table of records. From format 2 on, each row has a `row_crc`.
struct JournalTable {
  const char* name;
  const char* key;     // The first column of its index.
  const char* values;  // The columns that `row_crc` covers.
  // The column that holds a message, and one of that type. Null if there is none.
  const char* message_column;
  const google::protobuf::Message* message;
};

std::span<const JournalTable> JournalTables();

// Makes an empty journal of format 1.
absl::Status CreateTables(Database& database);
// Adds and fills what format 2 has besides. The checksums of stored files are left at -1.
absl::Status AddFormat2Columns(Database& database);
// From now on, this connection sets the `row_crc` of each row that it writes.
absl::Status MaintainRowChecksums(Database& database);

// Returns the rowids of the rows that fail their checksums or, in format 1, cannot be parsed.
absl::StatusOr<std::vector<int64_t>> DamagedRows(Database& database, const JournalTable& table,
                                                 int64_t format);
// Returns an error that says what is wrong, unless the file's structure and all its rows are
// intact.
absl::Status CheckTables(Database& database, int64_t format);

// Returns the names of the stored files that the journal accounts for.
absl::StatusOr<std::set<std::string>> RecordedFiles(Database& database);

}  // namespace ballast::server
