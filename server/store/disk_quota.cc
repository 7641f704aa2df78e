#include "server/store/disk_quota.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

#include "base/arithmetic.h"

namespace ballast::server {

void DiskQuota::Count(const std::string& caller, int64_t bytes) {
  const std::lock_guard lock(mutex_);
  CountLocked(caller, bytes);
}

absl::Status DiskQuota::Charge(const std::string& caller, int64_t bytes, int64_t free_on_disk) {
  const std::lock_guard lock(mutex_);
  if (total_ > 0 && used_ + bytes > total_) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the daemon's state folder is at its quota of ", total_ / kMiB,
                     " MiB: delete datasets or jobs, or raise --disk-quota"));
  }
  const auto found = used_by_.find(caller);
  const int64_t held = found == used_by_.end() ? 0 : found->second;
  if (per_caller_ > 0 || is_shared_) {
    const int64_t share =
        per_caller_ > 0 ? per_caller_ : held / 2 + AvailableBytes(free_on_disk) / 2;
    if (held + bytes > share) {
      return absl::ResourceExhaustedError(absl::StrCat(
          "this caller's share of the daemon's state folder, ", share / kMiB,
          " MiB, is full: delete datasets or jobs, or have the operator raise --caller-quota"));
    }
  }
  CountLocked(caller, bytes);
  return absl::OkStatus();
}

int64_t DiskQuota::AvailableBytes(int64_t free_on_disk) const {
  return total_ > 0 ? std::clamp<int64_t>(total_ - used_, 0, free_on_disk) : free_on_disk;
}

void DiskQuota::CountLocked(const std::string& caller, int64_t bytes) {
  used_ += bytes;
  used_by_[caller] += bytes;
  if (used_by_[caller] == 0) used_by_.erase(caller);
}

}  // namespace ballast::server
