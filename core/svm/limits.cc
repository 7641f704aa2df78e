#include "core/svm/limits.h"

#include "absl/strings/str_format.h"

namespace ballast::svm {

bool OutOfTime(const Limits& limits, SolverClock::time_point start) {
  return limits.seconds &&
         SolverClock::now() - start >= std::chrono::duration<double>(*limits.seconds);
}

std::optional<std::string> LimitReached(const Limits& limits, int64_t steps,
                                        SolverClock::time_point start) {
  if (limits.iterations && steps >= *limits.iterations) {
    return absl::StrFormat("reached its limit of %d step%s", *limits.iterations,
                           *limits.iterations == 1 ? "" : "s");
  }
  if (!OutOfTime(limits, start)) return std::nullopt;
  return absl::StrFormat("reached its limit of %g seconds", *limits.seconds);
}

absl::Status GaveUp(std::string_view what, double gap, double tolerance) {
  return absl::FailedPreconditionError(
      absl::StrFormat("the solver %s at a gap of %.3g, short of the tolerance %g: scale the "
                      "features, lower C or raise the tolerance",
                      what, gap, tolerance));
}

absl::Status Overflow() {
  return absl::OutOfRangeError("the solver's sums overflowed: scale the features, or lower C");
}

}  // namespace ballast::svm
