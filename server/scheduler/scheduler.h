#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <limits>
#include <list>
#include <memory>
#include <mutex>
#include <stop_token>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"

#include "base/arithmetic.h"
#include "base/thread_pool.h"
#include "core/runtime/runtime.h"
#include "kernels/discovery.h"
#include "server/scheduler/device_name.h"

namespace ballast::server {

// Owns the devices, and lends them out. Thread-safe. Must outlive its leases.
//
// Leases share a device as long as their budgets fit in it. A budget follows from the demand and
// the device alone, never from the load. Requests are served by priority, then by arrival: one that
// has to wait keeps later ones off the devices that it could use, so a large one is never starved.
class Scheduler {
 public:
  // Below this, tiles are too small to be efficient.
  static constexpr int64_t kLeastBudget = 256 * kMiB;

  struct Options {
    // The most memory that the leases of one GPU, or of the CPU, may hold together.
    int64_t gpu_memory = std::numeric_limits<int64_t>::max();
    int64_t cpu_memory = std::numeric_limits<int64_t>::max();
    int leases_per_device = 4;
    // `auto` keeps less work than this on the CPU, which finishes it before a GPU has got going.
    double least_gpu_operations = 1e8;
    // Called, with the scheduler locked, when a request has to wait.
    std::function<void()> on_wait;
  };

  struct Request {
    DeviceName device;
    DeviceDemand demand;
    int priority = 0;  // Higher goes first.
  };

  struct Usage {
    kernels::DeviceInfo info;
    int64_t capacity_bytes = 0;
    int64_t leased_bytes = 0;
    int leases = 0;
    double busy_seconds = 0;  // For which it had at least one lease.
  };

  // `pool` does the host's share of the leases' work.
  Scheduler(kernels::Inventory inventory, ThreadPool& pool, Options options);

  // FailedPrecondition, with the reason, if there is no such device.
  absl::Status Check(const DeviceName& device) const;

  // Waits for room on a device. Destroying the context ends the lease. Cancelled if `stop` comes
  // first.
  absl::StatusOr<std::unique_ptr<kernels::Context>> Lease(const Request& request,
                                                          const std::stop_token& stop);

  // Starts the drivers of the GPUs that `device` may mean, in the background, so that their first
  // leases need not.
  void Warm(const DeviceName& device);

  std::vector<Usage> usage() const;
  const std::vector<kernels::AbsentBackend>& absent() const { return absent_; }

 private:
  using Clock = std::chrono::steady_clock;
  class LeasedContext;

  struct Slot {
    std::unique_ptr<kernels::Device> device;
    int64_t capacity_bytes = 0;
    // The rest is guarded by mutex_.
    int64_t leased_bytes = 0;
    int leases = 0;
    Clock::duration busy{};  // Up to busy_since.
    Clock::time_point busy_since;
    std::jthread warming;
  };

  struct Waiter {
    const Request* request = nullptr;
    std::vector<int> candidates;  // Indices into slots_.
    Slot* granted = nullptr;
  };

  static int64_t Budget(const Request& request, const Slot& slot);

  std::vector<int> Matching(const DeviceName& device) const;
  std::vector<int> Candidates(const DeviceName& device, double operations) const;
  // Null if `stop` came first.
  Slot* Acquire(const Request& request, const std::stop_token& stop);
  void Release(Slot& slot, int64_t budget);
  // Grants what can be granted. Needs mutex_.
  void Dispatch();

  ThreadPool& pool_;
  const Options options_;
  const std::vector<kernels::AbsentBackend> absent_;
  mutable std::mutex mutex_;
  std::condition_variable_any granted_;
  std::list<Waiter> waiters_;  // In the order of service. Guarded by mutex_.
  std::vector<Slot> slots_;
};

}  // namespace ballast::server
