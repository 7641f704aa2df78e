#include "core/svm/course.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "absl/strings/str_format.h"

#include "base/status_macros.h"

namespace ballast::svm {
namespace {

// By default a problem may take the larger of these, which are LIBSVM's limits.
constexpr int64_t kDefaultSteps = 10'000'000;
constexpr int64_t kDefaultStepsPerVariable = 100;
// A round counts as at least so many steps against the default limit, since it takes as long.
constexpr int64_t kStepsPerRound = 64;

}  // namespace

Course::Course(int64_t variables, const TrainOptions& options, Clock::time_point start)
    : options_(options),
      start_(start),
      step_limit_(options.limits.iterations.value_or(
          std::max(kDefaultSteps, variables * kDefaultStepsPerVariable))) {}

absl::Status Course::Observe(const kernels::DualState& state) {
  const Limits& limits = options_.limits;
  const bool moved = rounds_ == 0 || state.steps > state_.steps;
  state_ = state;
  ended_ = state.gap < options_.tolerance;
  if (ended_) return absl::OkStatus();
  if (!std::isfinite(state.gap)) return Overflow();
  if (!moved) return GiveUp("stalled");
  if (std::max(state.steps, limits.iterations ? 0 : rounds_ * kStepsPerRound) >= step_limit_) {
    return GiveUp(absl::StrFormat("reached its limit of %d steps", step_limit_));
  }
  if (OutOfTime(limits, start_)) {
    return GiveUp(absl::StrFormat("reached its limit of %g seconds", *limits.seconds));
  }
  ++rounds_;
  largest_gap_ = std::max(largest_gap_, state.gap);
  // The gap falls about geometrically.
  done_ = std::max(
      done_, std::log(largest_gap_ / state.gap) / std::log(2 * largest_gap_ / options_.tolerance));
  return absl::OkStatus();
}

absl::Status Course::GiveUp(std::string_view what) {
  ended_ = gave_up_ = true;
  if (options_.limits.keep_unconverged) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrFormat("the solver %s at a gap of %.3g, short of the tolerance %g: scale the "
                      "features, lower C or raise the tolerance",
                      what, state_.gap, options_.tolerance));
}

bool OutOfTime(const Limits& limits, Course::Clock::time_point start) {
  return limits.seconds &&
         Course::Clock::now() - start >= std::chrono::duration<double>(*limits.seconds);
}

absl::Status Drive(kernels::DualBatch& batch, std::span<Course> courses,
                   const TrainOptions& options, const Progress& progress) {
  std::vector<int32_t> active(courses.size());
  std::iota(active.begin(), active.end(), 0);
  std::vector<kernels::DualState> found;
  while (!active.empty()) {
    found.resize(active.size());
    RETURN_IF_ERROR(batch.Round(active, options.tolerance, found));
    double gap = 0;
    for (size_t i = 0; i < active.size(); ++i) {
      RETURN_IF_ERROR(courses[active[i]].Observe(found[i]));
      gap = std::max(gap, found[i].gap);
    }
    if (options.on_gap) options.on_gap(gap);
    std::erase_if(active, [&](int32_t problem) { return courses[problem].ended(); });
    double done = 0;
    for (const Course& course : courses) done += course.done();
    RETURN_IF_ERROR(progress.Report(done / courses.size()));
  }
  return absl::OkStatus();
}

absl::Status Overflow() {
  return absl::OutOfRangeError("the solver's sums overflowed: scale the features, or lower C");
}

}  // namespace ballast::svm
