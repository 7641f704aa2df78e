#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <stop_token>
#include <utility>

#include "absl/status/status.h"

#include "base/memory_tracker.h"

namespace ballast::server {

// Admits jobs to the host's memory by their own estimates, and counts the results that are cached
// in it. Thread-safe. It must outlive its reservations.
//
// Jobs that do not fit wait in order of arrival, after cached results have been dropped to make
// room.
class HostMemory {
 public:
  struct Options {
    int64_t capacity = 0;
    // A job that needs no more than this is not counted, and never waits.
    int64_t small_bytes = 0;
    // Drops one cached result, or returns false if there is none.
    std::function<bool()> reclaim = [] { return false; };
    // This is called, under the lock, when a job has to wait.
    std::function<void()> on_wait;
  };

  // The memory that is reserved for one job, and later for its result. Not thread-safe.
  class Reservation {
   public:
    // A quick job, which will soon give its share back, need not wait its turn if it fits.
    explicit Reservation(HostMemory& memory, bool is_quick = false)
        : memory_(memory), is_quick_(is_quick) {}
    ~Reservation() { Keep(0); }
    Reservation(const Reservation&) = delete;
    Reservation& operator=(const Reservation&) = delete;

    // Waits until the job may hold `bytes` in all, and calls `on_wait` first if it has to wait.
    // Returns Cancelled if `stop` comes first. Two jobs that each hold some memory and wait for
    // more could deadlock, so the second gets Unavailable. It should release its memory and start
    // again with this figure.
    absl::Status Grow(int64_t bytes, const std::stop_token& stop,
                      const std::function<void()>& on_wait = {});
    // Reserves `bytes` beside this reservation, for as long as the result lives. Returns null if
    // that would mean waiting, or if another job is waiting. Any thread may call it.
    std::unique_ptr<Reservation> TryReserveMore(int64_t bytes) const;
    // Returns whether any job is waiting for memory. Any thread may call it.
    bool IsWanted() const;
    // Ends the job's share, and counts `bytes` of a result instead.
    void Keep(int64_t bytes);

   private:
    HostMemory& memory_;
    const bool is_quick_;
    int64_t working_ = 0;
    int64_t kept_ = 0;
  };

  explicit HostMemory(Options options) : options_(std::move(options)) {}

  int64_t capacity() const { return options_.capacity; }
  int64_t reserved() const;
  // Returns whether a job is waiting only for the memory of results that are being read.
  bool waits_for_readers() const;

 private:
  // Needs mutex_.
  void Changed();

  const Options options_;
  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  // These are guarded by mutex_.
  int64_t working_ = 0;
  int64_t kept_ = 0;
  MemoryCharge charge_;  // The sum of those two, in the count of the whole process.
  int64_t version_ = 0;
  int waiting_for_readers_ = 0;
  std::list<const Reservation*> waiters_;  // In the order of service.
};

}  // namespace ballast::server
