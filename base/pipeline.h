#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

#include "base/thread_pool.h"

namespace ballast {

// Runs tasks in parallel. Each task returns a step, and the steps run in order on the thread that
// added the tasks. A few more tasks than workers are in flight, and fewer if the process is short
// of memory (memory_tracker.h). The adding thread runs a task itself rather than wait for a busy
// pool, so pipelines may nest. A pipeline stops when it is cancelled (cancellation.h). Not
// thread-safe.
class Pipeline {
 public:
  // The part of a task that runs in order. May be empty.
  using Step = std::function<absl::Status()>;
  using Task = std::function<absl::StatusOr<Step>()>;

  // A task is taken to hold one block of rows in a few forms, such as raw, decoded and compressed.
  // `extra_task_bytes` is what it holds beyond that, such as buffers for each of many columns.
  explicit Pipeline(ThreadPool& pool, int64_t extra_task_bytes = 0)
      : pool_(pool), extra_task_bytes_(extra_task_bytes) {}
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
  const int64_t extra_task_bytes_;
  std::deque<std::shared_ptr<Slot>> slots_;
  absl::Status status_;
};

}  // namespace ballast
