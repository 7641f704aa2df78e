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
#include "server/jobs/results/row_cache.h"
#include "server/metrics/metrics.h"
#include "server/scheduler/host_memory.h"
#include "server/scheduler/scheduler.h"
#include "server/store/crash_marker.h"
#include "server/store/journal/journal.h"

namespace ballast::server {

class JobRuntime;

// A job that has succeeded stores its model, or its table of rows, under these roles.
inline constexpr char kModelRole[] = "model";
inline constexpr char kTableRole[] = "table";

// Owns the worker threads. Each takes a job from the queue, runs it and records how it ended. A
// worker holds a device only while its task leases one, so one job's reading and writing overlap
// another's computing. Thread-safe.
class JobRunner {
 public:
  // Makes the task for a spec. The task may use `inputs` for as long as it lives.
  using TaskMaker =
      std::function<absl::StatusOr<std::unique_ptr<Task>>(const v1::JobSpec&, JobInputs& inputs)>;

  // Each of these must outlive the runner.
  struct Dependencies {
    Scheduler& scheduler;
    ThreadPool& pool;
    Metrics& metrics;
    StateFolder& folder;
    Journal& journal;
    CrashMarker& crash_marker;
    TaskMaker make;
  };

  struct Options {
    JobQueue::Options queue;
    int64_t host_memory = kGiB;
    int generator = 0;  // Differs between releases whose tasks make different rows.
  };

  JobRunner(const Options& options, const Dependencies& deps);
  ~JobRunner() { Stop(); }

  JobQueue& queue() { return queue_; }
  RowCache& cache() { return cache_; }
  const HostMemory& memory() const { return memory_; }

  // Starts the workers.
  void Start();
  void Enqueue(QueuedJob queued_job);
  // Queues a job that the previous daemon left unfinished. If its device is absent, the job waits
  // for the next daemon.
  void Resume(QueuedJob queued_job);
  // Ends a job that is waiting, or asks one that is running to stop.
  void Withdraw(Job& job, const absl::Status& reason);
  // Ends a job that is not in the queue.
  void Finish(Job& job, const absl::Status& error);
  // Stops the jobs that are overdue, and frees idle results. Call it ten times a second.
  void Tick();
  // Asks for free memory to be returned to the system, once no job has run for a second.
  void TrimWhenIdle() { ticks_to_trim_ = kIdleTicks; }

  // Returns the error of a GPU that has failed, or OK. After such a failure, no job runs.
  absl::Status failure() const;
  // Stops every job and waits for the workers. With a durable state folder the jobs are left for
  // the next daemon, and otherwise they are cancelled. Only one thread may call this at a time.
  void Stop();

 private:
  static constexpr int kIdleTicks = 10;

  using Reservation = std::shared_ptr<HostMemory::Reservation>;

  void RunAndRecord(QueuedJob queued_job);
  absl::StatusOr<TaskResult> Run(QueuedJob& queued_job, const DeviceName& device,
                                 JobRuntime& runtime);
  // Puts the result where readers will find it.
  absl::StatusOr<RetainedData> StoreResult(const QueuedJob& queued_job, const TaskResult& result,
                                           const Reservation& reservation, absl::Duration cost);
  // Finishes the job, or suspends it.
  void End(QueuedJob queued_job, const absl::StatusOr<v1::Job>& outcome,
           RetainedData retained = {});
  void Record(Job& job, const absl::StatusOr<v1::Job>& outcome, RetainedData retained);
  void FailDevice(const absl::Status& error);
  void Halt(const absl::Status& reason);

  const Options options_;
  const Dependencies deps_;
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
