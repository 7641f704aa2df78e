#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "absl/status/status.h"

namespace ballast {

// Worker threads that every job shares. Thread-safe.
class ThreadPool {
 public:
  // Each worker calls `on_idle` as in WaitWithIdleCallback.
  explicit ThreadPool(int threads, std::function<void()> on_idle = {});
  // Runs what is still queued first.
  ~ThreadPool();

  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  int threads() const { return workers_.size(); }

  // Runs `task`, which must not throw, on some worker.
  void Schedule(std::function<void()> task);

  // Calls `task(i)` for each i below `count` on up to threads() threads, and waits. The caller is
  // one of them, so loops may nest and a busy pool only slows a loop down. After an error no more
  // calls start, and the error of the lowest i is returned. An exception becomes an error.
  absl::Status ForEach(int64_t count, const std::function<absl::Status(int64_t)>& task);

  // ForEach over the ranges [0, grain), [grain, 2 grain) .. of `count`, for work that cannot fail.
  // The ranges do not depend on the number of threads. An exception is rethrown in the caller.
  void ForRanges(int64_t count, int64_t grain, const std::function<void(int64_t, int64_t)>& task);

 private:
  struct Loop;

  void Work();
  // Returns the loop once every call of `task` has ended.
  std::shared_ptr<Loop> RunLoop(int64_t count, const std::function<absl::Status(int64_t)>& task);

  const std::function<void()> on_idle_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<std::function<void()>> queue_;  // Guarded by mutex_.
  bool stopping_ = false;                    // Guarded by mutex_.
  std::atomic<size_t> queued_ = 0;           // The size of queue_, for workers that poll.
  std::vector<std::thread> workers_;
};

}  // namespace ballast
