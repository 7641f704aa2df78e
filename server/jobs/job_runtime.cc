#include "server/jobs/job_runtime.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

#include "base/status_macros.h"

namespace ballast::server {

Progress JobRuntime::BeginPhase(Phase phase) {
  job_.EnterPhase(phase_ = phase);
  return Progress([this, stop = job_.stop_token()](double fraction) {
    if (stop.stop_requested()) return absl::CancelledError("cancelled");
    if (fraction >= 0) job_.SetProgress(fraction);  // Not the NaN of 0 rows out of 0.
    return options_.caller.Report(fraction);
  });
}

std::vector<std::string> JobRuntime::warnings() {
  const v1::Job job = job_.Snapshot();
  return {job.warnings().begin(), job.warnings().end()};
}

absl::Status JobRuntime::ReserveHostMemory(int64_t bytes) {
  reserved_bytes_ = std::max(reserved_bytes_, std::min(bytes, options_.host_memory));
  return Hold(bytes);
}

absl::Status JobRuntime::Hold(int64_t bytes) {
  if (options_.reservation == nullptr) return absl::OkStatus();
  bool waited = false;
  const absl::Status status = options_.reservation->Grow(bytes, job_.stop_token(), [&] {
    waited = true;
    job_.EnterPhase(Phase::kQueue);
  });
  if (absl::IsUnavailable(status)) refused_bytes_ = bytes;
  if (status.ok() && waited) job_.EnterPhase(phase_);
  return status;
}

absl::StatusOr<std::unique_ptr<kernels::Context>> JobRuntime::Lease(Scheduler::Request& request) {
  request.most_host_bytes = INT64_MAX;
  const int64_t beyond = scheduler_.HostBytes(request) - kUncountedLeaseBytes;
  const int64_t counted = std::min(beyond, options_.host_memory - reserved_bytes_);
  if (beyond > 0) RETURN_IF_ERROR(Hold(reserved_bytes_ + counted));
  request.most_host_bytes = kUncountedLeaseBytes + std::max<int64_t>(counted, 0);
  return scheduler_.Lease(request, job_.stop_token());
}

absl::StatusOr<std::unique_ptr<kernels::Context>> JobRuntime::LeaseDevice(
    const DeviceDemand& demand) {
  job_.EnterPhase(phase_ = Phase::kQueue);
  may_have_used_gpu_ = true;
  Scheduler::Request request = {.device = options_.device,
                                .demand = demand,
                                .priority = job_.priority(),
                                .caller = job_.caller(),
                                .is_quick = options_.is_quick};
  absl::StatusOr<std::unique_ptr<kernels::Context>> lease = Lease(request);
  for (size_t warned = 0; warned < request.passed_over.size(); ++warned) {
    Warn(absl::StrCat(lease.status().message(), "; the job uses another device"));
    lease = Lease(request);
  }
  ASSIGN_OR_RETURN(std::unique_ptr<kernels::Context> context, std::move(lease));
  may_have_used_gpu_ = context->device().backend != kernels::Backend::kCpu;
  options_.device = DeviceName::Of(context->device());
  lender_.NoteUse(context->device().id);
  if (options_.on_first_lease) std::exchange(options_.on_first_lease, {})();
  if (!may_borrow_) return context;
  return std::make_unique<SpreadingContext>(std::move(context), lender_, scheduler_.piece_limits());
}

}  // namespace ballast::server
