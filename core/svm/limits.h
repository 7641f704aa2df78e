// How every solver gives up on a problem.

#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"

#include "core/svm/train.h"

namespace ballast::svm {

using SolverClock = std::chrono::steady_clock;

bool OutOfTime(const Limits& limits, SolverClock::time_point start);

// Returns which of the given limits the solver has reached, as a phrase for GaveUp.
std::optional<std::string> LimitReached(const Limits& limits, int64_t steps,
                                        SolverClock::time_point start);

// Returns the error for a problem that is not solved. `what` is a phrase such as "stalled".
absl::Status GaveUp(std::string_view what, double gap, double tolerance);

// Returns the error for a sum that is not finite.
absl::Status Overflow();

}  // namespace ballast::svm
