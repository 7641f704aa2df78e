#include "server/jobs/recovery.h"

#include "absl/strings/str_cat.h"

#include "core/runtime/runtime.h"
#include "server/convert/wire_text.h"

namespace ballast::server {

absl::Status Revive(JobRecord& record, std::string_view crash) {
  v1::Job& job = record.job;
  const bool crashed = job.state() == v1::Job::RUNNING && !crash.empty();
  job.set_state(v1::Job::QUEUED);
  job.set_phase(PhaseName(Phase::kQueue));
  job.clear_phase_seconds();
  job.clear_progress();
  job.clear_gap();
  job.clear_start_time();
  if (record.cancelled) return absl::CancelledError("the job was cancelled");
  if (!crashed) return absl::OkStatus();
  if (++record.crashes >= kMaxCrashes) {
    return absl::AbortedError(absl::StrCat("the daemon went down ", record.crashes,
                                           " times while running this job, even alone: ", crash));
  }
  job.add_warnings(WireText(absl::StrCat("the daemon went down during attempt ", job.attempts(),
                                         ", so the job ran again, alone: ", crash)));
  return absl::OkStatus();
}

}  // namespace ballast::server
