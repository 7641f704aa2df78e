#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "core/runtime/runtime.h"
#include "server/jobs/job.h"
#include "server/jobs/job_lender.h"
#include "server/scheduler/host_memory.h"
#include "server/scheduler/scheduler.h"

namespace ballast::server {

// The Runtime of a job in the daemon. It records the job's phases, progress and warnings, and
// obtains its devices and memory.
class JobRuntime final : public Runtime {
 public:
  struct Options {
    DeviceName device;
    int64_t host_memory = 0;
    HostMemory::Reservation* reservation = nullptr;  // Null to hold memory uncounted.
    // This also gets each report of progress, and may stop the job by returning an error.
    Progress caller;
    std::function<void()> on_first_lease;
    bool is_quick = false;  // As in QueuedJob.
  };

  JobRuntime(Job& job, Scheduler& scheduler, ThreadPool& pool, Options options)
      : job_(job),
        scheduler_(scheduler),
        pool_(pool),
        options_(std::move(options)),
        may_borrow_(options_.device.id.empty()),
        lender_(job, scheduler, options_.reservation) {}

  ThreadPool& pool() override { return pool_; }
  Progress BeginPhase(Phase phase) override;
  void Warn(std::string message) override { job_.Warn(message); }
  std::vector<std::string> warnings() override;
  void ReportGap(double gap) override { job_.SetGap(gap); }
  absl::Status ReserveHostMemory(int64_t bytes) override;
  absl::StatusOr<std::unique_ptr<kernels::Context>> LeaseDevice(
      const DeviceDemand& demand) override;
  int64_t host_memory_limit() const override { return options_.host_memory; }

  // Waits until the job may hold `bytes` in all, its leases' share of the host's memory included.
  absl::Status Hold(int64_t bytes);

  // Returns whether the job has asked for a device, unless it was given the CPU.
  bool may_have_used_gpu() const { return may_have_used_gpu_; }
  // If the job had to give way to another, returns the memory to reserve when it starts again.
  // Otherwise returns 0.
  int64_t refused_bytes() const { return refused_bytes_; }

 private:
  // Counts the lease against the host's memory if it needs to, and then waits for it.
  absl::StatusOr<std::unique_ptr<kernels::Context>> Lease(Scheduler::Request& request);

  Job& job_;
  Scheduler& scheduler_;
  ThreadPool& pool_;
  Options options_;        // Its device narrows to that of the first lease.
  const bool may_borrow_;  // A job that names one device uses only that.
  JobLender lender_;
  Phase phase_ = Phase::kQueue;
  bool may_have_used_gpu_ = false;
  int64_t reserved_bytes_ = 0;  // Apart from leases.
  int64_t refused_bytes_ = 0;
};

}  // namespace ballast::server
