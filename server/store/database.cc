#include "server/store/database.h"

#include <fcntl.h>
#include <sqlite3.h>
#include <sys/stat.h>

#include <cerrno>
#include <span>
#include <string>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"

#include "base/checksum.h"
#include "base/file_descriptor.h"
#include "base/status_macros.h"

namespace ballast::server {
namespace {

int Bind(sqlite3_stmt* statement, int index, int64_t value) {
  return sqlite3_bind_int64(statement, index, value);
}

int Bind(sqlite3_stmt* statement, int index, std::string_view bytes) {
  // A null pointer would bind NULL.
  return sqlite3_bind_blob64(statement, index, bytes.empty() ? "" : bytes.data(), bytes.size(),
                             SQLITE_STATIC);
}

void Crc(sqlite3_context* context, int count, sqlite3_value** values) {
  uint32_t crc = 0;
  for (sqlite3_value* value : std::span(values, count)) {
    const int type = sqlite3_value_type(value);
    const auto* bytes = static_cast<const char*>(sqlite3_value_blob(value));
    const size_t size = sqlite3_value_bytes(value);
    crc = ExtendCrc32c(ExtendCrc32c(crc, absl::StrCat(type, " ", size, " ")), {bytes, size});
  }
  sqlite3_result_int64(context, crc);
}

}  // namespace

int64_t Database::Row::Integer(int column) const {
  return sqlite3_column_int64(statement_, column);
}

std::string_view Database::Row::Bytes(int column) const {
  const void* bytes = sqlite3_column_blob(statement_, column);
  return {static_cast<const char*>(bytes),
          static_cast<size_t>(sqlite3_column_bytes(statement_, column))};
}

absl::StatusOr<std::unique_ptr<Database>> Database::Open(const std::filesystem::path& path) {
  // SQLite would let everyone read it. It reports any failure itself.
  FileDescriptor(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR)).Close();
  std::unique_ptr<Database> database(new Database);
  if (sqlite3_open_v2(path.c_str(), &database->handle_, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
                      nullptr) != SQLITE_OK ||
      sqlite3_create_function(database->handle_, "crc", -1, SQLITE_UTF8 | SQLITE_DETERMINISTIC,
                              nullptr, Crc, nullptr, nullptr) != SQLITE_OK) {
    return database->Error();
  }
  return database;
}

Database::~Database() {
  for (const auto& [sql, statement] : statements_) sqlite3_finalize(statement);
  sqlite3_close(handle_);
}

absl::Status Database::Script(Sql sql) {
  return sqlite3_exec(handle_, sql.text, nullptr, nullptr, nullptr) == SQLITE_OK ? absl::OkStatus()
                                                                                 : Error();
}

absl::Status Database::Run(Sql sql, Values values, const Reader& read) {
  sqlite3_stmt*& statement = statements_[sql.text];
  if (statement == nullptr &&
      sqlite3_prepare_v2(handle_, sql.text, -1, &statement, nullptr) != SQLITE_OK) {
    return Error();
  }
  const absl::Cleanup reset = [&] {
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
  };
  int index = 0;
  for (const auto& value : values) {
    const auto bind = [&](auto held) { return Bind(statement, ++index, held); };
    if (std::visit(bind, value) != SQLITE_OK) return Error();
  }
  while (true) {
    const int code = sqlite3_step(statement);
    if (code != SQLITE_ROW) return code == SQLITE_DONE ? absl::OkStatus() : Error();
    if (read) RETURN_IF_ERROR(read(Row(statement)));
  }
}

absl::Status Database::Transact(const std::function<absl::Status()>& work) {
  RETURN_IF_ERROR(Run("BEGIN"));
  const absl::Cleanup undo = [&] {
    if (sqlite3_get_autocommit(handle_) == 0) Run("ROLLBACK").IgnoreError();
  };
  RETURN_IF_ERROR(work());
  return Run("COMMIT");
}

absl::StatusOr<int64_t> Database::Integer(Sql sql) {
  int64_t value = 0;
  RETURN_IF_ERROR(Run(sql, {}, [&](const Row& row) {
    value = row.Integer(0);
    return absl::OkStatus();
  }));
  return value;
}

int Database::changes() const { return sqlite3_changes(handle_); }

void Database::KeepLog(bool keep) {
  sqlite3_db_config(handle_, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, keep ? 1 : 0, nullptr);
}

absl::Status Database::Error() const {
  const std::string message =
      absl::StrCat("cannot use the daemon's journal: ", sqlite3_errmsg(handle_));
  const int code = sqlite3_errcode(handle_);
  const auto is_full = [](int error) {
    return error == ENOSPC || error == EDQUOT || error == EFBIG;
  };
  if (code == SQLITE_FULL || (code == SQLITE_IOERR && is_full(sqlite3_system_errno(handle_)))) {
    return absl::ResourceExhaustedError(message);
  }
  return absl::InternalError(message);
}

}  // namespace ballast::server
