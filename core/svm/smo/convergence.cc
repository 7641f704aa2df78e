#include "core/svm/smo/convergence.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/str_format.h"

namespace ballast::svm {
namespace {

// By default a problem may take the larger of these, which are LIBSVM's limits.
constexpr int64_t kDefaultSteps = 10'000'000;
constexpr int64_t kDefaultStepsPerVariable = 100;
// A round counts as at least so many steps against the default limit, since it takes as long.
constexpr int64_t kStepsPerRound = 64;
// Progress is checked each tenth of the default limit.
constexpr int64_t kStepsPerCheck = kDefaultSteps / 10;
constexpr int64_t kStepsPerCheckAndVariable = kDefaultStepsPerVariable / 10;
// A problem has stalled if its gap has not halved in this many checks, and if at its present pace
// its objective would take more than that many to close the duality gap. Neither is enough alone:
// the gap stands still while coefficients travel to their bounds, and with a large C the duality
// gap is wide until the very end.
constexpr int64_t kChecksToHalve = 4;
constexpr double kMostChecksAhead = 50;

}  // namespace

Convergence::Convergence(int64_t variables, const SolverOptions& options,
                         SolverClock::time_point start)
    : options_(options),
      start_(start),
      step_limit_(std::max(kDefaultSteps, variables * kDefaultStepsPerVariable)),
      tolerance_(options.tolerance),
      check_interval_(std::max(kStepsPerCheck, variables * kStepsPerCheckAndVariable)),
      next_check_(check_interval_) {}

void Convergence::Resume(double tolerance) {
  tolerance_ = tolerance;
  earlier_steps_ = steps();
  state_ = {};
  observed_ = ended_ = false;
  checked_objective_.reset();
  least_objective_ = -kInfinity;
  halved_gap_ = kInfinity;
}

void Convergence::EndTrial() {
  on_trial_ = gave_up_ = false;
  step_limit_ += Effort();
}

absl::Status Convergence::Observe(const kernels::DualState& state) {
  const Limits& limits = options_.limits;
  const bool moved = !std::exchange(observed_, true) || state.steps > state_.steps;
  state_ = state;
  ended_ = state.gap < tolerance_;
  if (state.gap < options_.tolerance) done_ = 1;
  if (ended_) return absl::OkStatus();
  if (!std::isfinite(state.gap)) return Overflow();
  if (!moved) return GiveUp("stalled");
  if (const auto reason = LimitReached(limits, steps(), start_)) return GiveUp(*reason);
  if (!limits.iterations && Effort() >= step_limit_) {
    return GiveUp(absl::StrFormat("reached its limit of %d steps", step_limit_));
  }
  ++rounds_;
  if (state.gap <= halved_gap_ / 2) {
    halved_gap_ = state.gap;
    halved_at_ = Effort();
  }
  largest_gap_ = std::max(largest_gap_, state.gap);
  // The gap falls about geometrically.
  const double aim = std::min(tolerance_, options_.tolerance);
  done_ = std::max(done_, std::log(largest_gap_ / state.gap) / std::log(2 * largest_gap_ / aim));
  return absl::OkStatus();
}

absl::Status Convergence::CheckForStall(double objective, double duality_gap) {
  next_check_ = Effort() + check_interval_;
  const std::optional<double> before = std::exchange(checked_objective_, objective);
  least_objective_ = std::max(least_objective_, objective - duality_gap);
  if (!before || Effort() - halved_at_ < kChecksToHalve * check_interval_ ||
      (*before - objective) * kMostChecksAhead > objective - least_objective_) {
    return absl::OkStatus();
  }
  return GiveUp("stalled");
}

int64_t Convergence::Effort() const { return std::max(steps(), rounds_ * kStepsPerRound); }

absl::Status Convergence::GiveUp(std::string_view what) {
  ended_ = gave_up_ = true;
  done_ = 1;
  if (on_trial_ || options_.limits.keep_unconverged) return absl::OkStatus();
  return GaveUp(what, state_.gap, options_.tolerance);
}

}  // namespace ballast::svm
