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
#include "server/store/access/job_inputs.h"

namespace ballast::server {

// A second run of a job that has succeeded, to make its rows again after they left memory.
struct Rebuild {
  std::shared_ptr<const Job> original;
  std::shared_ptr<const ResultRows> rows;  // Set by the time that the run has succeeded.
};

// A job in the queue, with all that a worker needs to run it.
struct QueuedJob {
  static constexpr int64_t kSmallInputBytes = kMiB;
  static constexpr int64_t kQuickInputBytes = 64 * kKiB;

  std::shared_ptr<Job> job;
  std::unique_ptr<JobInputs> inputs;  // These two are null if they are to be made from the journal.
  std::unique_ptr<Task> task;
  bool is_small = false;
  // This says whether it only passes once over a few rows. Unlike a small job that solves, it
  // cannot be long.
  bool is_quick = false;
  bool lacks_device = false;  // This says whether it may not start under this daemon.
  int64_t least_memory = 0;   // To reserve at once.
  std::shared_ptr<Rebuild> rebuild;
};

// Decides which job starts when, in the order that FairQueue gives. Thread-safe.
//
// Up to `workers` jobs run at once. Half as many extra slots are for small jobs, so that they need
// not wait for long ones. One extra slot may be lent to a large rebuild, because its reader is
// waiting. One last slot is for quick jobs only. A job that was running during a crash runs alone.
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
    absl::Duration oldest;              // The longest that a queued job has waited.
    bool idle = true;                   // This says whether nothing runs, and nothing is about to.
    bool has_job_to_run_alone = false;  // This says whether a job runs alone, or is going to.
  };

  explicit JobQueue(const Options& options) : options_(options), fair_queue_(options.ageing) {}

  // Returns the most jobs that can run at once.
  int threads() const { return options_.workers + options_.workers / 2 + 1; }

  // A caller with no job waiting always has room, so that no other can shut it out.
  bool HasRoom(const std::string& caller) const;
  // Queues a job. If the queue is closed, this returns the job instead.
  std::optional<QueuedJob> Push(QueuedJob queued_job);
  // Waits for a job that may start, which then counts as running until Done is called. Returns
  // nothing once the queue is closed. `on_idle` is passed to WaitWithIdleCallback.
  std::optional<QueuedJob> Take(const std::function<void()>& on_idle);
  void Done(const Job& job);
  // Removes a job from the queue and returns it, if it is still waiting.
  std::optional<QueuedJob> Withdraw(const Job& job);

  // After this call, only rebuilds start.
  void Pause();
  // After this call, nothing starts. Returns the jobs that were waiting.
  std::vector<QueuedJob> Close();

  // Returns the jobs that are running or waiting.
  std::vector<std::shared_ptr<Job>> jobs() const;
  Load load() const;

 private:
  struct Waiting {
    QueuedJob queued_job;
    Ticket ticket;
  };
  struct Running {
    std::shared_ptr<Job> job;
    bool is_extra = false;  // This says whether it has one of the slots for small jobs.
    bool is_small = false;
    bool has_last_slot = false;
  };

  // These need mutex_.
  bool HasFreeWorker() const;
  bool HasOnlyLastSlot() const;
  // Returns the job to start next, or the end of the list if none may start now.
  std::list<Waiting>::iterator Choose();

  const Options options_;
  mutable std::mutex mutex_;
  std::condition_variable wake_;
  // These are guarded by mutex_.
  FairQueue fair_queue_;
  std::list<Waiting> waiting_;  // In order of arrival.
  std::vector<Running> running_;
  bool paused_ = false;
  bool closed_ = false;
};

}  // namespace ballast::server
