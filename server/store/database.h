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
// Errors: ResourceExhausted if the disk is full, Internal otherwise.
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

  // Valid during the call that it is passed to.
  class Row {
   public:
    explicit Row(sqlite3_stmt* statement) : statement_(statement) {}
    int64_t Integer(int column) const;
    std::string_view Bytes(int column) const;

   private:
    sqlite3_stmt* statement_;
  };
  using Reader = std::function<absl::Status(const Row&)>;

  // Makes the file, for this user alone, if need be.
  static absl::StatusOr<std::unique_ptr<Database>> Open(const std::filesystem::path& path);
  ~Database();

  // Runs statements that take no values.
  absl::Status Script(Sql sql);
  // Runs one statement, and shows `read` its rows. `read` may run other statements.
  absl::Status Run(Sql sql, Values values = {}, const Reader& read = {});
  // Keeps all that `work` changes, or on an error none of it.
  absl::Status Transact(const std::function<absl::Status()>& work);
  // The first column of a query's last row, or 0 if it has none.
  absl::StatusOr<int64_t> Integer(Sql sql);
  // The rows that the last statement changed.
  int changes() const;
  // Whether closing leaves the write-ahead log as it is, instead of merging it into the file.
  void KeepLog(bool keep);

 private:
  Database() = default;

  absl::Status Error() const;

  sqlite3* handle_ = nullptr;
  std::map<std::string, sqlite3_stmt*> statements_;
};

}  // namespace ballast::server
