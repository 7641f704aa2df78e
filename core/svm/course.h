// Driving a batch through its rounds, and deciding when each problem stops.

#pragma once

#include <chrono>
#include <cstdint>
#include <span>
#include <string_view>

#include "absl/status/status.h"

#include "base/progress.h"
#include "core/svm/train.h"
#include "kernels/svm/ops.h"

namespace ballast::svm {

// One problem's way to its solution.
class Course {
 public:
  using Clock = std::chrono::steady_clock;

  // `options` must outlive this. The time limit counts from `start`.
  Course(int64_t variables, const TrainOptions& options, Clock::time_point start);

  // Takes the state that a round found. An error if the problem can be neither solved nor kept.
  absl::Status Observe(const kernels::DualState& state);

  bool ended() const { return ended_; }
  bool gave_up() const { return gave_up_; }
  double done() const { return ended_ ? 1 : done_; }
  const kernels::DualState& state() const { return state_; }  // The last observed.
  int64_t rounds() const { return rounds_; }

 private:
  absl::Status GiveUp(std::string_view what);

  const TrainOptions& options_;
  Clock::time_point start_;
  int64_t step_limit_;
  kernels::DualState state_;
  int64_t rounds_ = 0;
  double largest_gap_ = 0;
  double done_ = 0;
  bool ended_ = false;
  bool gave_up_ = false;
};

bool OutOfTime(const Limits& limits, Course::Clock::time_point start);

// Runs rounds until every course, one for each of the batch's problems, has ended.
absl::Status Drive(kernels::DualBatch& batch, std::span<Course> courses,
                   const TrainOptions& options, const Progress& progress);

// The error for a sum that is not finite.
absl::Status Overflow();

}  // namespace ballast::svm
