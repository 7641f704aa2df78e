#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <variant>

#include "absl/status/statusor.h"

struct sqlite3;
struct sqlite3_stmt;

namespace ballast::server {

// An SQLite database that one process owns. Not thread-safe.
//
// Its SQL has the function crc(VALUE, ...), a checksum that is the same in every release.
//
// Its methods return ResourceExhausted if the disk is full, and Internal for any other error.
class Database {
 public:
  // SQL is only ever a literal, or made of literals; values are bound to its question marks.
  struct Sql {
    // NOLINTNEXTLINE(google-explicit-constructor)
    consteval Sql(const char* literal) : text(literal) {}
    // `joined` must outlive the result.
    static Sql OfLiterals(const std::string& joined) {
      Sql sql = "";
      sql.text = joined.c_str();
      return sql;
    }
    const char* text;
  };
  using Values = std::initializer_list<std::variant<int64_t, std::string_view>>;

  // One row of a query. It is valid only during the call that it is passed to.
  class Row {
   public:
    explicit Row(sqlite3_stmt* statement) : statement_(statement) {}
    int64_t Integer(int column) const;
    std::string_view Bytes(int column) const;

   private:
    sqlite3_stmt* statement_;
  };
  using Reader = std::function<absl::Status(const Row&)>;

  // Opens the file. If it is absent, this creates it so that only this user can read it.
  static absl::StatusOr<std::unique_ptr<Database>> Open(const std::filesystem::path& path);
  ~Database();

  // Runs statements that take no values.
  absl::Status Script(Sql sql);
  // Runs one statement, and passes each of its rows to `read`, which may run other statements.
  absl::Status Run(Sql sql, Values values = {}, const Reader& read = {});
  // Runs `work` as one transaction, which is rolled back if it returns an error.
  absl::Status Transact(const std::function<absl::Status()>& work);
  // Returns the first column of a query's last row, or 0 if it has no rows.
  absl::StatusOr<int64_t> Integer(Sql sql);
  // Returns the number of rows that the last statement changed.
  int changes() const;
  // Sets whether closing leaves the write-ahead log as it is, instead of merging it into the file.
  void KeepLog(bool keep);

 private:
  Database() = default;

  absl::Status Error() const;

  sqlite3* handle_ = nullptr;
  std::map<std::string, sqlite3_stmt*> statements_;
};

}  // namespace ballast::server
