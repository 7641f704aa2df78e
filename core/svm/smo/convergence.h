// Deciding when a problem stops.

#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/status/status.h"

#include "base/arithmetic.h"
#include "core/svm/limits.h"
#include "core/svm/train.h"
#include "kernels/svm/ops.h"

namespace ballast::svm {

// Follows one problem from round to round, and decides when it is solved or has stalled.
class Convergence {
 public:
  // `options` must outlive this. The time limit counts from `start`.
  Convergence(int64_t variables, const SolverOptions& options, SolverClock::time_point start);

  // Goes on in a new batch, until the gap is below `tolerance`. Not after giving up.
  void Resume(double tolerance);

  // During a trial, giving up is no error. After it, the problem goes on with a new limit of steps.
  void BeginTrial() { on_trial_ = true; }
  void EndTrial();

  // Takes the state that a round found. An error if the problem can be neither solved nor kept.
  absl::Status Observe(const kernels::DualState& state);

  // Returns whether CheckForStall is due. That depends on the problem's own path alone.
  bool needs_check() const { return !ended_ && Effort() >= next_check_; }
  // Gives up on a problem that moves, but far too slowly to be solved.
  absl::Status CheckForStall(double objective, double duality_gap);

  double tolerance() const { return tolerance_; }
  bool ended() const { return ended_; }
  bool gave_up() const { return gave_up_; }
  double done() const { return done_; }
  double shift() const { return state_.shift; }
  int64_t steps() const { return earlier_steps_ + state_.steps; }
  int64_t rounds() const { return rounds_; }

 private:
  // Steps, or as many as the rounds took the time of.
  int64_t Effort() const;
  absl::Status GiveUp(std::string_view what);

  const SolverOptions& options_;
  SolverClock::time_point start_;
  int64_t step_limit_;  // It holds unless the options give one.
  double tolerance_;
  kernels::DualState state_;  // The last observed in this batch.
  bool observed_ = false;
  int64_t earlier_steps_ = 0;
  int64_t rounds_ = 0;
  int64_t check_interval_;
  int64_t next_check_;
  // These four are of this batch.
  std::optional<double> checked_objective_;  // At the last check.
  double least_objective_ = -kInfinity;      // That the duality gaps leave possible.
  double halved_gap_ = kInfinity;            // The gap when it last halved.
  int64_t halved_at_ = 0;                    // The effort by then.
  double largest_gap_ = 0;
  double done_ = 0;
  bool ended_ = false;
  bool gave_up_ = false;
  bool on_trial_ = false;
};

}  // namespace ballast::svm
