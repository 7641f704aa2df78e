#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <utility>

#include "absl/status/status.h"

#include "base/progress.h"

namespace ballast::kernels {

// Lets the threads of one long operation on the host notice that it should stop. It asks `progress`
// once for each kOperationsPerCheck of their work, and never reports an advance. Thread-safe.
class StopCheck {
 public:
  // A core does this many multiply-adds in about a hundredth of a second.
  static constexpr int64_t kOperationsPerCheck = int64_t{1} << 27;

  explicit StopCheck(Progress progress) : progress_(std::move(progress)) {}

  // Returns whether the caller may go on to do that many multiply-adds. Once it has returned false,
  // it always does.
  bool Allows(int64_t operations) {
    const int64_t before = operations_.fetch_add(operations, std::memory_order_relaxed);
    if ((before + operations) / kOperationsPerCheck > before / kOperationsPerCheck) {
      const std::lock_guard lock(mutex_);
      if (status_.ok()) status_ = progress_.Report(0);
      stopped_ = !status_.ok();
    }
    return !stopped_;
  }

  bool stopped() const { return stopped_; }

  // The error that stopped the work, or OK.
  absl::Status status() const {
    const std::lock_guard lock(mutex_);
    return status_;
  }

 private:
  const Progress progress_;
  std::atomic<int64_t> operations_ = 0;
  std::atomic<bool> stopped_ = false;
  mutable std::mutex mutex_;
  absl::Status status_;  // Guarded by mutex_.
};

}  // namespace ballast::kernels
