#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>

#include "absl/status/status.h"

namespace ballast::server {

// Counts the bytes that each caller holds in the state folder, and keeps them within the folder's
// quota and the caller's share of it. Thread-safe.
class DiskQuota {
 public:
  // Either limit may be 0, for none.
  DiskQuota(int64_t total, int64_t per_caller) : total_(total), per_caller_(per_caller) {}

  // While several callers share the folder, and there is no limit per caller, none may hold more
  // than the room that it leaves free.
  void SetShared(bool is_shared) { is_shared_ = is_shared; }

  // Counts `bytes` more for a caller, or fewer if they are negative, whatever the limits.
  void Count(const std::string& caller, int64_t bytes);
  // Counts them, or returns ResourceExhausted if the quota or the caller's share has no room.
  absl::Status Charge(const std::string& caller, int64_t bytes, int64_t free_on_disk);

  int64_t used_bytes() const { return used_; }
  // Returns the room that is left within both the quota and the disk.
  int64_t AvailableBytes(int64_t free_on_disk) const;

 private:
  void CountLocked(const std::string& caller, int64_t bytes);

  const int64_t total_;
  const int64_t per_caller_;
  std::atomic<bool> is_shared_ = false;
  std::mutex mutex_;
  std::atomic<int64_t> used_ = 0;           // Written under mutex_.
  std::map<std::string, int64_t> used_by_;  // By caller. Guarded by mutex_.
};

}  // namespace ballast::server
