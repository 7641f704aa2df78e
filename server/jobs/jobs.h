#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"

#include "ballast/v1/job.pb.h"
#include "base/arithmetic.h"
#include "server/jobs/job.h"
#include "server/jobs/task.h"
#include "server/metrics/metrics.h"
#include "server/scheduler/scheduler.h"
#include "server/store/catalog.h"

namespace ballast::server {

// Every job of the daemon, from submission to expiry. A few workers take jobs from a bounded queue,
// by priority and then by arrival. A worker holds a device only while its task leases one, so one
// job's reading and writing overlap another's computing. Thread-safe.
class Jobs {
 public:
  struct Options {
    int workers = 4;
    int max_queued = 1024;
    // What one job may plan to hold, together with the results that are being kept.
    int64_t host_memory = kGiB;
    absl::Duration retention = absl::Hours(1);
  };

  using TaskMaker = std::function<absl::StatusOr<std::unique_ptr<Task>>(const v1::JobSpec&)>;

  Jobs(const Options& options, Scheduler& scheduler, ThreadPool& pool, Metrics& metrics);
  ~Jobs() { Stop(); }

  const Options& options() const { return options_; }

  // A repeated request_id is answered without a call of `make`, since the inputs may have gone.
  // Unavailable if the queue is full or stopped.
  absl::StatusOr<v1::Job> Submit(const v1::SubmitJobRequest& request, const TaskMaker& make);
  // Answers validate_only, on the calling thread. An error from `caller` stops it.
  absl::StatusOr<v1::Job> Validate(const v1::JobSpec& spec, const TaskMaker& make,
                                   const Progress& caller);

  absl::StatusOr<std::shared_ptr<const Job>> Find(std::string_view id);
  absl::StatusOr<v1::ListJobsResponse> List(const v1::ListJobsRequest& request);
  absl::StatusOr<v1::Job> Cancel(std::string_view id);
  absl::Status Delete(std::string_view id);
  // Deletes the jobs that have expired by `now`.
  void Expire(absl::Time now);

  // Refuses new jobs, cancels the rest and waits for them. Not thread-safe against itself.
  void Stop();

 private:
  struct Work {
    std::shared_ptr<Job> job;
    std::unique_ptr<Task> task;
    DeviceName device;
  };

  struct Submission {
    size_t spec_hash = 0;
    std::shared_ptr<Job> job;
  };

  absl::StatusOr<Work> Prepare(const v1::JobSpec& spec, const TaskMaker& make, std::string id,
                               const std::string& request_id) const;
  void Serve();
  absl::StatusOr<Result> Perform(Work& work, absl::StatusOr<Result> (Task::*step)(Runtime&),
                                 const Progress& caller);
  // Counts the rows' memory in kept_bytes_ for as long as anyone holds them.
  std::shared_ptr<const ResultRows> Keep(std::shared_ptr<const ResultRows> rows);
  void Finish(Job& job, absl::StatusOr<Result> result);

  // These need mutex_.
  // The job of an earlier request with this id, or null.
  absl::StatusOr<std::shared_ptr<Job>> Earlier(const std::string& request_id, size_t spec_hash);
  void Withdraw(Job& job, const absl::Status& reason);
  void PublishCounts();

  const Options options_;
  Scheduler& scheduler_;
  ThreadPool& pool_;
  Metrics& metrics_;
  std::atomic<int64_t> kept_bytes_ = 0;

  std::mutex mutex_;
  std::condition_variable wake_;
  // These are guarded by mutex_.
  Catalog<std::shared_ptr<Job>> jobs_;
  absl::flat_hash_map<std::string, Submission> by_request_id_;
  std::multimap<int, Work, std::greater<>> queue_;  // By priority; equals stay in order.
  std::vector<std::shared_ptr<Job>> running_;
  bool stopped_ = false;

  std::vector<std::jthread> workers_;
};

}  // namespace ballast::server
