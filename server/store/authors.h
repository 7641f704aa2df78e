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

// Remembers which caller wrote each output, so that a caller replaces only its own. A file that
// anyone else has changed since is no longer the caller's. The record is apart from the journal,
// since it outlasts the jobs, and since losing it only makes the daemon refuse more. Thread-safe.
class Authors {
 public:
  // Older outputs are forgotten.
  static constexpr int64_t kMaxOutputs = 100'000;

  // What lies at an output's place.
  struct Found {
    int64_t size = 0;
    std::string version;  // Not empty. Changes whenever the contents do.
  };
  struct Place {
    std::string uri;  // One spelling for each place.
    std::function<absl::StatusOr<std::optional<Found>>()> look;
  };

  explicit Authors(const StateFolder& folder) : folder_(folder) {}

  // PermissionDenied if the place holds anything but what the caller wrote.
  absl::Status Check(const std::string& caller, const Place& place);
  // Checks so, calls `commit` to put `size` bytes there, and records them as the caller's, even if
  // the daemon is killed in between. `commit` is told whether the place is vacant.
  absl::Status Publish(const std::string& caller, const Place& place, int64_t size,
                       const std::function<absl::Status(bool is_vacant)>& commit);

 private:
  static constexpr int kPlaceLocks = 64;

  std::mutex& LockOf(const Place& place);
  // Whether the place is vacant, unless it is another's. Needs the place's lock.
  absl::StatusOr<bool> CheckLocked(const std::string& caller, const Place& place);
  // Runs `work` as one transaction. The first call makes the file.
  absl::Status Use(const std::function<absl::Status(Database&)>& work);

  const StateFolder& folder_;
  std::array<std::mutex, kPlaceLocks> place_locks_;  // They come before mutex_.
  std::mutex mutex_;
  std::unique_ptr<Database> database_;  // Guarded by mutex_.
};

}  // namespace ballast::server
