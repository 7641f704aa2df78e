#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "absl/status/statusor.h"

#include "server/store/database.h"
#include "server/store/state_folder.h"

namespace ballast::server {

// Records which caller wrote each output, so that a caller replaces only its own. A file that
// anyone else has changed since is no longer the caller's. The record is separate from the journal
// because it outlasts the jobs, and because losing it only makes the daemon refuse more.
// Thread-safe.
class OutputOwners {
 public:
  // Only this many of the newest outputs are remembered.
  static constexpr int64_t kMaxOutputs = 100'000;

  // Describes the file or object that is at an output's location.
  struct Found {
    int64_t size = 0;
    std::string version;  // Not empty. Changes whenever the contents do.
  };
  struct Location {
    std::string uri;  // One spelling for each place.
    std::function<absl::StatusOr<std::optional<Found>>()> stat_now;
  };

  explicit OutputOwners(const StateFolder& folder) : folder_(folder) {}

  // Returns PermissionDenied if the location holds anything but what the caller wrote.
  absl::Status Check(const std::string& caller, const Location& location);
  // Makes that check, calls `commit` to put `size` bytes there, and records them as the caller's,
  // even if the daemon is killed in between. `commit` is told whether the location is empty.
  absl::Status Publish(const std::string& caller, const Location& location, int64_t size,
                       const std::function<absl::Status(bool is_empty)>& commit);

 private:
  static constexpr int kLocationLocks = 64;

  std::mutex& LockOf(const Location& location);
  // Returns whether the location is empty, or an error if it is another caller's. Needs the
  // location's lock.
  absl::StatusOr<bool> CheckLocked(const std::string& caller, const Location& location);
  // Runs `work` as one transaction. The first call makes the file.
  absl::Status Use(const std::function<absl::Status(Database&)>& work);

  const StateFolder& folder_;
  std::array<std::mutex, kLocationLocks> location_locks_;  // They come before mutex_.
  std::mutex mutex_;
  std::unique_ptr<Database> database_;  // Guarded by mutex_.
};

}  // namespace ballast::server
