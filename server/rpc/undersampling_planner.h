// Answers PlanUndersampling. planning.proto describes the steps, and core/undersample holds the
// rule for the sizes of the classes.

#pragma once

#include "absl/status/statusor.h"

#include "ballast/v1/planning.pb.h"

namespace ballast::server {

// Returns the step that follows the request's outcomes. It depends on nothing but the request.
// Options that are wrong, and outcomes that do not answer their steps, are InvalidArgument.
absl::StatusOr<v1::UndersamplingStep> NextUndersamplingStep(
    const v1::PlanUndersamplingRequest& request);

}  // namespace ballast::server
