#pragma once

#include <functional>
#include <future>
#include <optional>

#include "absl/status/status.h"

#include "base/thread_pool.h"

namespace ballast::server {

// Runs steps in order, on a thread of its own, each while the caller prepares the next. The thread
// starts with the first. Destruction waits for the last. Not thread-safe.
class SerialWorker {
 public:
  // Waits for the step before, and starts this one unless that failed.
  absl::Status Start(std::function<absl::Status()> step);
  // Returns the last step's outcome. An exception becomes an error.
  absl::Status Wait();

 private:
  std::optional<ThreadPool> thread_;
  std::future<absl::Status> running_;
  absl::Status status_;
};

}  // namespace ballast::server
