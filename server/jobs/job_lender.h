#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "core/runtime/spread.h"
#include "server/jobs/job.h"
#include "server/scheduler/host_memory.h"
#include "server/scheduler/scheduler.h"

namespace ballast::server {

// Even the smallest demand allows this much for scratch, of which it then uses little. If a lease
// counted that against the host's memory, small jobs would wait for long ones.
inline constexpr int64_t kUncountedLeaseBytes = 2 * Scheduler::kLeastBudget;

// Lends idle devices to one job of the daemon, and counts the host memory that goes with them. It
// must outlive the devices that it lends.
class JobLender final : public DeviceLender {
 public:
  // `reservation` is the job's, or null if its memory is not counted.
  JobLender(Job& job, Scheduler& scheduler, const HostMemory::Reservation* reservation)
      : job_(job), scheduler_(scheduler), reservation_(reservation) {}

  int CountIdle(const kernels::Context& own) override { return Available(own).size(); }
  absl::StatusOr<std::unique_ptr<ExtraDevice>> Borrow(const kernels::Context& own,
                                                      int64_t host_bytes) override;

  // Adds a device to those that the job's description lists.
  void NoteUse(const std::string& id);

 private:
  class Borrowed;

  std::vector<std::string> Available(const kernels::Context& own);
  // Warns of the device, and lends it no more. Thread-safe.
  void PassOver(const std::string& id, const std::string& reason);

  Job& job_;
  Scheduler& scheduler_;
  const HostMemory::Reservation* const reservation_;
  std::vector<std::string> used_;
  std::mutex mutex_;
  std::set<std::string> passed_over_;  // Guarded by mutex_.
};

}  // namespace ballast::server
