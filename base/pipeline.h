#pragma once

#include <deque>
#include <functional>
#include <memory>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

#include "base/thread_pool.h"

namespace ballast {

// Runs tasks in parallel, and what each leaves to be done in order on the thread that added it.
// Few more tasks than workers are in flight, which bounds memory. The adding thread runs a task
// itself rather than wait for a busy pool, so pipelines may nest. Not thread-safe.
class Pipeline {
 public:
  // The part of a task that runs in order. May be empty.
  using Step = std::function<absl::Status()>;
  using Task = std::function<absl::StatusOr<Step>()>;

  explicit Pipeline(ThreadPool& pool) : pool_(pool) {}
  // Drops the tasks that have not started, and waits for those that have.
  ~Pipeline();

  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;

  // Both run the steps that are due and return the first error in order, after which no step runs.
  // An exception becomes an error.
  absl::Status Add(Task task);
  absl::Status Finish();

 private:
  struct Slot;

  void CompleteOldest();

  ThreadPool& pool_;
  std::deque<std::shared_ptr<Slot>> slots_;
  absl::Status status_;
};

}  // namespace ballast
