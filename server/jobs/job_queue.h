#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/arithmetic.h"
#include "server/jobs/job.h"
#include "server/jobs/task.h"
#include "server/scheduler/fair_queue.h"
#include "server/store/sources.h"

namespace ballast::server {

// A run of a job that has succeeded, for the sake of its rows.
struct Rebuild {
  std::shared_ptr<const Job> original;
  std::shared_ptr<const ResultRows> rows;  // Set by the time that the run has succeeded.
};

// What a worker needs to run a job.
struct Work {
  static constexpr int64_t kSmallInputBytes = kMiB;
  static constexpr int64_t kQuickInputBytes = 64 * kKiB;

  std::shared_ptr<Job> job;
  std::unique_ptr<Sources> sources;  // These two are null if they are to be made from the journal.
  std::unique_ptr<Task> task;
  bool is_small = false;
  // Whether it only passes once over a few rows. Unlike a small job that solves, it cannot be long.
  bool is_quick = false;
  bool is_parked = false;    // Whether it may not start under this daemon.
  int64_t least_memory = 0;  // To reserve at once.
  std::shared_ptr<Rebuild> rebuild;
};

// Decides which job starts when, in the order of Turns. Thread-safe.
//
// Up to `workers` jobs run at once, and half as many again that are small, so that those need not
// wait out long ones. One of those places may go to a large rebuild, whose reader is waiting. A
// last place is for quick jobs alone. A job that was running in a crash runs alone.
class JobQueue {
 public:
  struct Options {
    int workers = 4;
    int max_queued = 1024;
    absl::Duration ageing = absl::Seconds(10);
    Clock clock = absl::Now;
  };

  struct Load {
    int queued = 0;
    int running = 0;
    absl::Duration oldest;     // The longest that a queued job has waited.
    bool idle = true;          // Whether nothing runs, and nothing is about to.
    bool has_suspect = false;  // Whether a job runs alone, or is going to.
  };

  explicit JobQueue(const Options& options) : options_(options), turns_(options.ageing) {}

  // The most jobs that run at once.
  int threads() const { return options_.workers + options_.workers / 2 + 1; }

  // A caller with no job waiting always has room, so that no other can shut it out.
  bool HasRoom(const std::string& caller) const;
  // Hands the work back if the queue is closed.
  std::optional<Work> Push(Work work);
  // Waits for work that may start, which then counts as running until Done. Nothing, once closed.
  // `on_idle` is as in WaitIdly.
  std::optional<Work> Take(const std::function<void()>& on_idle);
  void Done(const Job& job);
  // Takes a job out, if it is waiting.
  std::optional<Work> Withdraw(const Job& job);

  // From now on only rebuilds start.
  void Pause();
  // From now on nothing starts. Returns what was waiting.
  std::vector<Work> Close();

  // The jobs that run or wait.
  std::vector<std::shared_ptr<Job>> jobs() const;
  Load load() const;

 private:
  struct Waiting {
    Work work;
    Ticket ticket;
  };
  struct Running {
    std::shared_ptr<Job> job;
    bool is_extra = false;  // Whether it has one of the places for small jobs.
    bool is_small = false;
    bool has_last_place = false;
  };

  // These need mutex_.
  bool HasFreeWorker() const;
  bool HasOnlyLastPlace() const;
  // The end, if none may start now.
  std::list<Waiting>::iterator Choose();

  const Options options_;
  mutable std::mutex mutex_;
  std::condition_variable wake_;
  // These are guarded by mutex_.
  Turns turns_;
  std::list<Waiting> waiting_;  // In order of arrival.
  std::vector<Running> running_;
  bool paused_ = false;
  bool closed_ = false;
};

}  // namespace ballast::server
