#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "absl/time/time.h"

#include "server/jobs/task.h"

namespace ballast::server {

// A cache of the results that are in memory. Any of them can be made again, so each stays only
// while it is likely to be read and no job needs the memory. Thread-safe.
class RowCache {
 public:
  using Rows = std::shared_ptr<const ResultRows>;

  static constexpr int kMaxEntries = 256;
  // Rows stay unread for this long, or for kIdlePerCost times their cost if that is longer.
  static constexpr absl::Duration kLeastIdle = absl::Minutes(1);
  static constexpr int kIdlePerCost = 10;

  // Adds a job's rows. `cost` is the time that they took to make.
  void Put(std::string job_id, Rows rows, absl::Duration cost, absl::Time now);
  // Returns the job's rows, or null if they are not cached.
  Rows Find(std::string_view job_id, absl::Time now);

  void Drop(std::string_view job_id);
  // Drops the least recently used rows, but those in use only if there are no others. Returns false
  // if the cache is empty.
  bool DropOldest();
  // Drops those that have been idle for too long. Returns the memory that they held.
  int64_t Expire(absl::Time now);

 private:
  struct Entry {
    std::string job_id;
    Rows rows;
    absl::Duration most_idle;
    absl::Time last_used;
  };

  std::mutex mutex_;
  std::list<Entry> entries_;  // The last used comes last. Guarded by mutex_.
};

}  // namespace ballast::server
