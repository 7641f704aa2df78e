// Sizes a GPU's launches by its measured speed. A launch cannot be interrupted, so a long one
// delays a cancellation, and on a GPU that drives a display the driver's watchdog may end it. GPUs
// differ a hundredfold, above all in float64, so no fixed size suits them all. No result may depend
// on this.

#pragma once

#include <algorithm>
#include <chrono>

#include "absl/status/status.h"

namespace ballast::kernels {

// Work is in any unit that the caller keeps to. It is not thread-safe.
class LaunchSize {
 public:
  static constexpr double kAimSeconds = 0.1;
  static constexpr double kFirstShare = 1.0 / 64;

  // `most` is what the fastest GPU should get at once. Until a launch has been measured, the size
  // is kFirstShare of that.
  explicit LaunchSize(double most) : most_(most), work_(most * kFirstShare) {}

  // Returns the most work to put in the next launch.
  double work() const { return work_; }

  // A short launch may have been slowed by its overhead, so only a long one lowers the size.
  void Observe(double work, double seconds) {
    if (!(work > 0 && seconds > 0)) return;
    const double suited = std::min(work / seconds * kAimSeconds, most_);
    work_ = seconds > kAimSeconds ? suited : std::max(work_, suited);
  }

  // Calls `launch`, which must wait for that much work, and observes its time.
  template <typename Launch>
  absl::Status Measure(double work, const Launch& launch) {
    const auto start = std::chrono::steady_clock::now();
    absl::Status status = launch();
    Observe(work, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    return status;
  }

 private:
  double most_;
  double work_;
};

}  // namespace ballast::kernels
