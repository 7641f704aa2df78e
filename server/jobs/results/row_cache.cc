#include "server/jobs/results/row_cache.h"

#include <algorithm>
#include <utility>

namespace ballast::server {

// What is dropped is moved to a list that outlasts the lock, since freeing it takes other locks.

void RowCache::Put(std::string job_id, Rows rows, absl::Duration cost, absl::Time now) {
  std::list<Entry> dropped;
  const std::lock_guard lock(mutex_);
  entries_.push_back(
      {std::move(job_id), std::move(rows), std::max(kLeastIdle, kIdlePerCost * cost), now});
  if (entries_.size() > kMaxEntries) dropped.splice(dropped.end(), entries_, entries_.begin());
}

RowCache::Rows RowCache::Find(std::string_view job_id, absl::Time now) {
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find(entries_, job_id, &Entry::job_id);
  if (found == entries_.end()) return nullptr;
  found->last_used = now;
  entries_.splice(entries_.end(), entries_, found);
  return found->rows;
}

void RowCache::Drop(std::string_view job_id) {
  std::list<Entry> dropped;
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find(entries_, job_id, &Entry::job_id);
  if (found != entries_.end()) dropped.splice(dropped.end(), entries_, found);
}

bool RowCache::DropOldest() {
  std::list<Entry> dropped;
  const std::lock_guard lock(mutex_);
  if (entries_.empty()) return false;
  const auto unread = std::ranges::find_if(
      entries_, [](const Entry& entry) { return entry.rows.use_count() == 1; });
  dropped.splice(dropped.end(), entries_, unread == entries_.end() ? entries_.begin() : unread);
  return true;
}

int64_t RowCache::Expire(absl::Time now) {
  std::list<Entry> dropped;
  int64_t bytes = 0;
  const std::lock_guard lock(mutex_);
  for (auto next = entries_.begin(); next != entries_.end();) {
    const auto entry = next++;
    if (entry->rows.use_count() > 1) entry->last_used = now;  // Someone is reading them.
    if (now - entry->last_used < entry->most_idle) continue;
    bytes += entry->rows->memory_bytes;
    dropped.splice(dropped.end(), entries_, entry);
  }
  return bytes;
}

}  // namespace ballast::server
