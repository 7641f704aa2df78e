#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <limits>
#include <list>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/clock.h"

#include "base/arithmetic.h"
#include "base/thread_pool.h"
#include "core/runtime/runtime.h"
#include "core/runtime/spread.h"
#include "kernels/discovery.h"
#include "server/scheduler/device_name.h"
#include "server/scheduler/fair_queue.h"

namespace ballast::server {

// Owns the devices, and lends them out. Thread-safe. Must outlive its leases.
//
// Leases share a device as long as their budgets fit in it. A budget follows from the demand and
// from the memory that other programs leave on the device, never from the daemon's own load.
// Requests are served in the order of FairQueue: one that has to wait keeps later ones off the
// devices that it could use, so a large one is never starved. A part of each device is set aside
// for small requests, which therefore wait only for one another. A quick request waits for nothing
// on the CPU, and only for memory on a GPU. A GPU that two back ends see is shared as one.
//
// A job that holds a lease may borrow idle devices beside it. Those leases count like any other,
// but a new request prefers such a device to one that a job has for its own.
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
    // A request for less work than this is small, if it fits in the part set aside.
    double small_operations = 1e11;
    PieceLimits piece_limits;  // For the jobs that borrow devices.
    absl::Duration ageing = absl::Seconds(10);
    Clock clock = absl::Now;
    // Called, with the scheduler locked, when a request has to wait.
    std::function<void()> on_wait;
  };

  struct Request {
    DeviceName device;
    DeviceDemand demand;
    int priority = 0;  // Higher goes first.
    std::string caller;
    bool is_quick =
        false;  // This says whether it is sure to be brief, and to use little of its budget.
    int64_t most_host_bytes = INT64_MAX;   // Limits its budget, if that is in the host's memory.
    std::vector<std::string> passed_over;  // The ids of devices that it is not to get.
  };

  struct Usage {
    kernels::DeviceInfo info;
    std::string same_as;   // The earlier device that is the same GPU, and has the same figures.
    std::string unusable;  // Why it can never be used, or empty.
    int64_t capacity_bytes = 0;
    int64_t leased_bytes = 0;
    int leases = 0;
    double busy_seconds = 0;  // For which it had at least one lease.
  };

  // `pool` does the host's share of the leases' work.
  Scheduler(kernels::Inventory inventory, ThreadPool& pool, Options options);

  // Returns FailedPrecondition, with the reason, if there is no such device.
  absl::Status Check(const DeviceName& device) const;

  // Waits for room on a device. Destroying the context ends the lease. Cancelled if `stop` comes
  // first. If the chosen device cannot be used at present, the error is FailedPrecondition. That
  // device is then added to the request's `passed_over`, if the request has another to try.
  absl::StatusOr<std::unique_ptr<kernels::Context>> Lease(Request& request,
                                                          const std::stop_token& stop);

  // Returns the ids of the devices that have no lease, and are of the same back end and model as
  // `device`.
  std::vector<std::string> IdleLike(const kernels::DeviceInfo& device) const;

  // Leases the device with that id and exactly that budget, without waiting. Returns null unless it
  // is still idle. An error other than DataLoss says why it cannot be used at present.
  absl::StatusOr<std::unique_ptr<kernels::Context>> Borrow(const std::string& id, int64_t budget);

  // Returns whether a borrowed device has another lease, or a request is waiting for it.
  bool IsWanted(const std::string& id) const;

  // Returns the most host memory that the request would be given, which is none on most GPUs.
  int64_t HostBytes(const Request& request) const;

  // Starts the drivers of the GPUs that `device` may mean, in the background, so that their first
  // leases need not.
  void Warm(const DeviceName& device);

  std::vector<Usage> usage() const;
  const std::vector<kernels::AbsentBackend>& absent() const { return absent_; }
  const PieceLimits& piece_limits() const { return options_.piece_limits; }

 private:
  class LeasedContext;

  // A part of a device's memory. It is guarded by mutex_.
  struct Share {
    int64_t capacity_bytes = 0;
    int64_t leased_bytes = 0;
    int leases = 0;
  };

  // A physical device.
  struct Hardware {
    int leases() const { return main.leases + small.leases + quick.leases; }
    // Orders the devices for a new request. A borrowed one is about to be given back.
    std::pair<int, bool> load() const { return {leases() - (is_borrowed ? 1 : 0), is_borrowed}; }
    // Divides that much memory between the main share and the small one.
    void SetCapacity(int64_t bytes);

    const kernels::DeviceInfo* first = nullptr;
    Share main;
    Share small;
    Share quick;  // Quick leases of the CPU that found no room in those two. It has no capacity.
    // These three are guarded by mutex_.
    bool is_borrowed = false;
    absl::Duration busy;  // Up to busy_since.
    absl::Time busy_since;
  };

  // A physical device as one back end sees it.
  struct Slot {
    std::unique_ptr<kernels::Device> device;
    Hardware* hardware = nullptr;
    std::string unusable;  // As in Usage.
    std::jthread warming;  // Guarded by mutex_.
  };

  struct Grant {
    Slot* slot = nullptr;  // Null for none.
    Share* share = nullptr;
    int64_t budget = 0;
    bool is_borrowed = false;
  };

  struct Waiter {
    const Request* request = nullptr;
    Ticket ticket;
    std::vector<int> candidates;  // Indices into slots_.
    Grant grant;
  };

  int IndexOf(const std::string& id) const;
  std::vector<int> Matching(const DeviceName& device) const;
  std::vector<int> Candidates(const Request& request) const;
  // Waits for a grant. Its slot is null if `stop` came first.
  Grant Acquire(const Request& request, const std::stop_token& stop);
  void Release(const Grant& grant);
  // Asks the granted device how much memory it has now, and fits the grant to that. Returns false
  // if the request has to wait for other leases after all.
  absl::StatusOr<bool> Confirm(const Request& request, Grant& grant);
  // Returns an error unless a borrowed device has room for its grant now.
  absl::Status ConfirmBorrowed(const Grant& grant);

  // These need mutex_. FindRoom picks the least busy of the waiter's devices that has room, and
  // skips the main shares of the `reserved` ones.
  Grant FindRoom(const Waiter& waiter, const std::vector<const Hardware*>& reserved);
  int64_t Budget(const Slot& slot, const Request& request) const;
  // Counts a grant as a lease, until it is released.
  static void Count(const Grant& grant, absl::Time now);
  // Grants what can be granted.
  void Dispatch();

  ThreadPool& pool_;
  const Options options_;
  const std::vector<kernels::AbsentBackend> absent_;
  mutable std::mutex mutex_;
  std::condition_variable_any granted_;
  std::list<Waiter> waiters_;  // In order of arrival. Guarded by mutex_.
  FairQueue fair_queue_;       // Guarded by mutex_.
  std::list<Hardware> hardware_;
  std::vector<Slot> slots_;
};

}  // namespace ballast::server
