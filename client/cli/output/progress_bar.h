#pragma once

#include <chrono>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

namespace ballast::cli {

// One line of standard error that shows how far the current step is. It is silent unless standard
// error is a terminal, and it is thread-safe.
class ProgressBar {
 public:
  ProgressBar();
  ~ProgressBar() { Clear(); }

  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  // A step of unknown length has no `fraction`. Redraws a few times a second, and for a new step.
  void Show(std::string_view step, std::optional<double> fraction, std::string_view detail = {});

  // Erases the line, so that other text can follow.
  void Clear();

 private:
  using Clock = std::chrono::steady_clock;

  const bool enabled_;
  std::mutex mutex_;
  std::string step_;           // Empty while nothing is shown. Guarded by mutex_.
  Clock::time_point started_;  // Of step_. Guarded by mutex_.
  Clock::time_point drawn_;    // Guarded by mutex_.
};

}  // namespace ballast::cli
