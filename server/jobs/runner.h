#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"

#include "base/arithmetic.h"
#include "server/jobs/job_queue.h"
#include "server/jobs/row_cache.h"
#include "server/metrics/metrics.h"
#include "server/scheduler/host_memory.h"
#include "server/scheduler/scheduler.h"
#include "server/store/crash_note.h"
#include "server/store/journal.h"

namespace ballast::server {

class JobRuntime;

// Under these names a job that has succeeded holds its model, and its rows if they are a table.
inline constexpr char kModelHolding[] = "model";
inline constexpr char kTableHolding[] = "table";

// The workers. Each takes work from the queue, runs it and records how it ended. A worker holds a
// device only while its task leases one, so one job's reading and writing overlap another's
// computing. Thread-safe.
class Runner {
 public:
  // The task may use `sources` for as long as it lasts.
  using TaskMaker =
      std::function<absl::StatusOr<std::unique_ptr<Task>>(const v1::JobSpec&, Sources& sources)>;

  // Each outlives the runner.
  struct Parts {
    Scheduler& scheduler;
    ThreadPool& pool;
    Metrics& metrics;
    StateFolder& folder;
    Journal& journal;
    CrashNote& crash_note;
    TaskMaker make;
  };

  struct Options {
    JobQueue::Options queue;
    int64_t host_memory = kGiB;
    int generator = 0;  // Differs between releases whose tasks make different rows.
  };

  Runner(const Options& options, const Parts& parts);
  ~Runner() { Stop(); }

  JobQueue& queue() { return queue_; }
  RowCache& cache() { return cache_; }
  const HostMemory& memory() const { return memory_; }

  // Starts the workers.
  void Start();
  void Enqueue(Work work);
  // The same for a job of the last daemon's. If its device has gone, it waits for the next daemon.
  void Resume(Work work);
  // Ends a job that is waiting, or asks one that is running to stop.
  void Withdraw(Job& job, const absl::Status& reason);
  // Ends a job that is not in the queue.
  void Finish(Job& job, const absl::Status& error);
  // Stops the jobs that are overdue, and frees idle results. Call it ten times a second.
  void Tick();
  // Has free memory handed back to the system, once no job has run for a second.
  void TrimWhenIdle() { ticks_to_trim_ = kIdleTicks; }

  // The error of a GPU that has failed, after which no job runs.
  absl::Status failure() const;
  // Stops every job and waits. In a durable folder they are left for the next daemon, and otherwise
  // cancelled. Not thread-safe against itself.
  void Stop();

 private:
  static constexpr int kIdleTicks = 10;

  using Reservation = std::shared_ptr<HostMemory::Reservation>;

  void Perform(Work work);
  absl::StatusOr<Result> Run(Work& work, const DeviceName& device, JobRuntime& runtime);
  // Puts the result where readers will find it.
  absl::StatusOr<Kept> Keep(const Work& work, const Result& result, const Reservation& reservation,
                            absl::Duration cost);
  // Finishes the job, or suspends it.
  void End(Work work, const absl::StatusOr<v1::Job>& findings, Kept kept = {});
  void Record(Job& job, const absl::StatusOr<v1::Job>& findings, Kept kept);
  void FailDevice(const absl::Status& error);
  void Halt(const absl::Status& reason);

  const Options options_;
  const Parts parts_;
  HostMemory memory_;
  RowCache cache_;
  JobQueue queue_;
  std::atomic<int> ticks_to_trim_ = 0;
  mutable std::mutex mutex_;
  absl::Status failure_;  // Guarded by mutex_.
  absl::Status halt_;     // Why the queue is closed. Guarded by mutex_.
  std::vector<std::jthread> workers_;
};

}  // namespace ballast::server
