#include "server/jobs/job_runtime.h"

#include "base/status_macros.h"

namespace ballast::server {

Progress JobRuntime::BeginPhase(Phase phase) {
  job_.EnterPhase(phase);
  return Progress([this, stop = job_.stop_token()](double fraction) {
    if (stop.stop_requested()) return absl::CancelledError("cancelled");
    if (fraction >= 0) job_.SetProgress(fraction);  // Not the NaN of 0 rows out of 0.
    return options_.caller.Report(fraction);
  });
}

absl::StatusOr<std::unique_ptr<kernels::Context>> JobRuntime::LeaseDevice(
    const DeviceDemand& demand) {
  job_.EnterPhase(Phase::kQueue);
  ASSIGN_OR_RETURN(
      std::unique_ptr<kernels::Context> context,
      scheduler_.Lease({.device = options_.device, .demand = demand, .priority = job_.priority()},
                       job_.stop_token()));
  options_.device = DeviceName::Of(context->device());
  job_.SetDevice(context->device().id);
  return context;
}

}  // namespace ballast::server
