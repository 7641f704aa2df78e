#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "absl/status/statusor.h"

#include "server/jobs/job.h"
#include "server/jobs/job_runner.h"

namespace ballast::server {

// Gives readers the results of finished jobs. A model or a table of predictions is a file in the
// state folder. Oversampled and scaled rows may be far larger than any disk, so only the job and
// its inputs are stored, and the job runs again when its rows are not in memory. Thread-safe.
//
// The methods return FailedPrecondition, with the reason, unless the job has succeeded and has such
// a result. They return Internal if a stored file is damaged.
class ResultStore {
 public:
  ResultStore(JobRunner& runner, ThreadPool& pool, Clock clock, int generator)
      : runner_(runner), pool_(pool), clock_(std::move(clock)), generator_(generator) {}

  static absl::StatusOr<std::shared_ptr<const StoredFile>> Model(const Job& job);

  // Returns the job's rows. This may wait for the job to run again, until `poll` returns an error.
  // Writing the rows may wait in the same way, so what `poll` refers to must outlive them. With
  // `same_bytes`, the rows must encode exactly as they did when the job finished, which another
  // release cannot promise.
  absl::StatusOr<std::shared_ptr<const ResultRows>> Rows(const std::shared_ptr<const Job>& job,
                                                         bool same_bytes,
                                                         const std::function<absl::Status()>& poll);

  // Frees the rows of a job that is being deleted, and stops any rebuild of them.
  void Forget(const Job& job);

 private:
  struct Run {
    std::weak_ptr<Job> job;
    std::weak_ptr<Rebuild> rebuild;
  };

  absl::StatusOr<std::shared_ptr<const ResultRows>> Rebuilt(
      const std::shared_ptr<const Job>& job, const std::function<absl::Status()>& poll);

  JobRunner& runner_;
  ThreadPool& pool_;
  const Clock clock_;
  const int generator_;
  std::mutex mutex_;
  std::map<std::string, Run> runs_;  // By job, so that its readers share one. Guarded by mutex_.
};

}  // namespace ballast::server
