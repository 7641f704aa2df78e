#include "server/store/access/output_owners.h"

#include <utility>

#include "absl/strings/str_cat.h"

#include "base/status_macros.h"
#include "server/log/log.h"

namespace ballast::server {
namespace {

constexpr char kOwnersFileName[] = "outputs.sqlite";

// A row with an empty `version` is of an output that was about to be committed.
constexpr Database::Sql kSchema = R"(
  PRAGMA locking_mode = EXCLUSIVE;
  CREATE TABLE IF NOT EXISTS outputs (uri BLOB, caller BLOB, size INTEGER, version BLOB);
  CREATE INDEX IF NOT EXISTS outputs_by_uri ON outputs (uri);
)";

}  // namespace

absl::Status OutputOwners::Check(const std::string& caller, const Location& location) {
  const std::lock_guard lock(LockOf(location));
  return CheckLocked(caller, location).status();
}

absl::Status OutputOwners::Publish(const std::string& caller, const Location& location,
                                   int64_t size, const std::function<absl::Status(bool)>& commit) {
  const std::lock_guard lock(LockOf(location));
  ASSIGN_OR_RETURN(const bool is_empty, CheckLocked(caller, location));
  const auto insert = [&](Database& database, std::string_view version) {
    return database.Run("INSERT INTO outputs VALUES (?, ?, ?, ?)",
                        {location.uri, caller, size, version});
  };
  RETURN_IF_ERROR(Use([&](Database& database) { return insert(database, ""); }));
  absl::Status committed = commit(is_empty);

  const absl::StatusOr<std::optional<Found>> found =
      committed.ok() ? location.stat_now() : committed;
  const absl::Status recorded = Use([&](Database& database) -> absl::Status {
    // A store that stopped answering may have taken the output, which its writer may then replace.
    if (absl::IsUnavailable(committed)) return absl::OkStatus();
    if (!committed.ok()) {
      return database.Run("DELETE FROM outputs WHERE uri = ? AND version = x''", {location.uri});
    }
    RETURN_IF_ERROR(found.status());
    RETURN_IF_ERROR(database.Run("DELETE FROM outputs WHERE uri = ?", {location.uri}));
    if (!found->has_value()) return absl::OkStatus();
    RETURN_IF_ERROR(insert(database, (*found)->version));
    return database.Run("DELETE FROM outputs WHERE rowid <= last_insert_rowid() - ?",
                        {kMaxOutputs});
  });
  if (!recorded.ok()) {
    LogWarning("could not record the version of an output, so only its size identifies it",
               {{"uri", location.uri}, {"error", std::string(recorded.message())}});
  }
  return committed;
}

std::mutex& OutputOwners::LockOf(const Location& location) {
  return location_locks_[std::hash<std::string>()(location.uri) % kLocationLocks];
}

absl::StatusOr<bool> OutputOwners::CheckLocked(const std::string& caller,
                                               const Location& location) {
  ASSIGN_OR_RETURN(const std::optional<Found> found, location.stat_now());
  if (!found) return true;
  bool is_own = false;
  RETURN_IF_ERROR(Use([&](Database& database) {
    return database.Run(
        "SELECT 1 FROM outputs WHERE uri = ? AND caller = ? AND size = ? AND version IN (?, x'')",
        {location.uri, caller, found->size, found->version}, [&](const Database::Row&) {
          is_own = true;
          return absl::OkStatus();
        });
  }));
  if (is_own) return false;
  return absl::PermissionDeniedError(absl::StrCat(
      "the daemon may not replace ", location.uri,
      ": it has no record that this caller wrote what is there. Give the output a new name, or "
      "have the operator list the place under --allow-replace"));
}

absl::Status OutputOwners::Use(const std::function<absl::Status(Database&)>& work) {
  const std::lock_guard lock(mutex_);
  absl::Status status = [&]() -> absl::Status {
    if (database_ == nullptr) {
      ASSIGN_OR_RETURN(auto database, Database::Open(folder_.path() / kOwnersFileName));
      if (!folder_.durable()) RETURN_IF_ERROR(database->Script("PRAGMA synchronous = OFF"));
      RETURN_IF_ERROR(database->Script(kSchema));
      database_ = std::move(database);
    }
    return database_->Transact([&] { return work(*database_); });
  }();
  if (!absl::IsInternal(status)) return status;
  database_.reset();
  return absl::InternalError(absl::StrCat(
      status.message(), ". If ", kOwnersFileName,
      " in the state folder is damaged, the operator may remove it: it only records who wrote "
      "which output"));
}

}  // namespace ballast::server
