// Puts the results of the jobs of one planned run in order. Both functions take the run's outcome,
// and leave out empty ranges.

#pragma once

#include <vector>

#include "absl/status/statusor.h"

#include "ballast/v1/planning.pb.h"

namespace ballast::server {

// Returns all the rows of one job after another.
std::vector<v1::PlanStep::Range> RangesInTurn(const v1::PlanOutcome& run);

// Returns the rows of the shares of a search, in the order of the undivided job. It fails with
// FailedPrecondition if they overlap or leave a gap, as when a daemon is too old to know of shares.
absl::StatusOr<std::vector<v1::PlanStep::Range>> RangesOfShares(const v1::PlanOutcome& run);

}  // namespace ballast::server
