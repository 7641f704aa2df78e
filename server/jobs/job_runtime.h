#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "core/runtime/runtime.h"
#include "server/jobs/job.h"
#include "server/scheduler/scheduler.h"

namespace ballast::server {

// What joins an algorithm to its job's record, and to the scheduler.
class JobRuntime final : public Runtime {
 public:
  struct Options {
    DeviceName device;
    int64_t host_memory = 0;
    // Hears each report of progress too, and may stop the job with an error.
    Progress caller;
  };

  JobRuntime(Job& job, Scheduler& scheduler, ThreadPool& pool, Options options)
      : job_(job), scheduler_(scheduler), pool_(pool), options_(std::move(options)) {}

  ThreadPool& pool() override { return pool_; }
  Progress BeginPhase(Phase phase) override;
  void Warn(std::string message) override { job_.Warn(message); }
  absl::StatusOr<std::unique_ptr<kernels::Context>> LeaseDevice(
      const DeviceDemand& demand) override;
  int64_t host_memory_limit() const override { return options_.host_memory; }

 private:
  Job& job_;
  Scheduler& scheduler_;
  ThreadPool& pool_;
  Options options_;  // Its device narrows to that of the first lease.
};

}  // namespace ballast::server
