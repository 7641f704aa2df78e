#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <semaphore>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

#include "ballast/v1/job.pb.h"
#include "server/jobs/job.h"
#include "server/jobs/job_runner.h"
#include "server/jobs/results/result_store.h"
#include "server/store/access/administrators.h"
#include "server/store/catalog.h"
#include "server/store/dataset_store.h"

namespace ballast::server {

// Holds every job of the daemon, from submission to expiry. A caller sees only its own jobs, except
// that an administrator may manage everybody's. Thread-safe.
class JobManager {
 public:
  static constexpr int kMaxPriority = 100;
  // Validations reserve no memory, so only this many run at once.
  static constexpr int kMaxValidations = 2;

  struct Options {
    JobRunner::Options runner;
    Job::Options job_options;
    // The daemon's own address behind a load balancer, with which its jobs' ids end. May be empty.
    std::string advertised;
    Administrators administrators;
    int max_priority = kMaxPriority;  // For the other callers.
  };

  JobManager(const Options& options, const JobRunner::Dependencies& deps, DatasetStore& datasets);
  ~JobManager() { runner_.Stop(); }

  // Loads the journal's jobs, and queues those that had not finished. Call it first. No job runs
  // until the runner is started.
  absl::Status Recover();
  JobRunner& runner() { return runner_; }
  ResultStore& results() { return results_; }

  // Queues a job, and returns once it is in the journal. A repeated request_id returns the earlier
  // job without opening its inputs, which may have gone. Returns Unavailable if the queue is full
  // or the daemon is draining.
  absl::StatusOr<v1::Job> Submit(const std::string& caller, const v1::SubmitJobRequest& request);
  // Answers a validate_only request on the calling thread. An error from `progress` stops it.
  // Returns Unavailable while jobs run alone after a crash.
  absl::StatusOr<v1::Job> Validate(const std::string& caller, const v1::JobSpec& spec,
                                   const Progress& progress);

  // Finds one of the caller's own jobs, whose result it may read.
  absl::StatusOr<std::shared_ptr<Job>> Find(const std::string& caller, std::string_view id);
  // Finds a job that the caller may describe, cancel and delete.
  absl::StatusOr<std::shared_ptr<Job>> FindToManage(const std::string& caller, std::string_view id);
  absl::StatusOr<v1::ListJobsResponse> List(const std::string& caller,
                                            const v1::ListJobsRequest& request);
  absl::StatusOr<v1::Job> Cancel(const std::string& caller, std::string_view id);
  absl::Status Delete(const std::string& caller, std::string_view id);
  // Frees the result of a finished job, and the inputs that are kept for it.
  absl::Status DeleteResult(const std::string& caller, std::string_view id);
  // Deletes the jobs that have expired by `now`.
  void Expire(absl::Time now);

  // Refuses new jobs from now on. With a durable state folder, the queued ones are left for the
  // next daemon.
  void Drain();
  // Returns Unavailable, with the reason, once the daemon is draining or a GPU has failed.
  absl::Status CheckAccepting() const;

 private:
  absl::Status NoSuchJob(std::string_view id) const;
  using RequestKey = std::pair<std::string, std::string>;  // A caller and its request_id.

  struct Entry {
    std::shared_ptr<Job> job;
    std::string request_id;
    int64_t spec_hash = 0;
    std::shared_ptr<DiskCharge> charge;  // For its place in the journal.
  };

  // Needs mutex_.
  absl::StatusOr<std::shared_ptr<Job>> Lookup(const std::string& caller, std::string_view id,
                                              bool to_manage);
  // Checks the spec and makes its task. The result's `job` is not set yet.
  absl::StatusOr<QueuedJob> Prepare(const std::string& caller, const v1::JobSpec& spec);
  absl::Status Admit(const std::string& caller);
  // Returns the job of an earlier request with this id, or null.
  absl::StatusOr<std::shared_ptr<Job>> Earlier(const RequestKey& key, int64_t spec_hash);
  std::shared_ptr<Job> Add(JobRecord record, std::shared_ptr<DiskCharge> charge);
  // Deletes entries that have been taken out of jobs_, and unlocks.
  void Discard(const std::vector<Entry>& entries, std::unique_lock<std::mutex>& lock);

  const Options options_;
  const JobRunner::Dependencies deps_;
  DatasetStore& datasets_;
  JobRunner runner_;
  ResultStore results_;
  std::atomic<bool> draining_ = false;
  std::counting_semaphore<> validations_{kMaxValidations};

  std::mutex submit_mutex_;  // Lets one job at a time into the journal. Comes before mutex_.
  std::mutex mutex_;
  Catalog<Entry> jobs_;                              // Guarded by mutex_.
  std::map<RequestKey, std::string> by_request_id_;  // Guarded by mutex_.
};

}  // namespace ballast::server
