#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "absl/status/statusor.h"

#include "server/jobs/job.h"
#include "server/jobs/runner.h"

namespace ballast::server {

// What finished jobs made. A model or a table is a file in the state folder. Other rows, which may
// be far more than any disk holds, are kept as the job that makes them and its unchanging inputs:
// when they are not in memory, the job runs again. Thread-safe.
//
// Errors: FailedPrecondition, saying why, unless the job has succeeded and has such a result.
// Internal if a file that it is kept in is damaged.
class Results {
 public:
  Results(Runner& runner, ThreadPool& pool, Clock clock, int generator)
      : runner_(runner), pool_(pool), clock_(std::move(clock)), generator_(generator) {}

  static absl::StatusOr<std::shared_ptr<const StoredFile>> Model(const Job& job);

  // May wait for the job to run again, until `poll` returns an error. With `same_bytes`, the rows
  // must encode exactly as they did when the job finished, which another release cannot promise.
  // Writing them may wait in the same way, so what `poll` refers to must outlive them.
  absl::StatusOr<std::shared_ptr<const ResultRows>> Rows(const std::shared_ptr<const Job>& job,
                                                         bool same_bytes,
                                                         const std::function<absl::Status()>& poll);

  // Frees what is in memory of a job that is being deleted.
  void Forget(const Job& job);

 private:
  struct Run {
    std::weak_ptr<Job> job;
    std::weak_ptr<Rebuild> rebuild;
  };

  absl::StatusOr<std::shared_ptr<const ResultRows>> Rebuilt(
      const std::shared_ptr<const Job>& job, const std::function<absl::Status()>& poll);

  Runner& runner_;
  ThreadPool& pool_;
  const Clock clock_;
  const int generator_;
  std::mutex mutex_;
  std::map<std::string, Run> runs_;  // By job, so that its readers share one. Guarded by mutex_.
};

}  // namespace ballast::server
