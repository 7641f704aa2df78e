#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

#include "base/progress.h"
#include "base/thread_pool.h"
#include "kernels/device.h"

namespace ballast {

// The parts that a job's time is reported in. A job may enter one several times.
enum class Phase { kQueue, kRead, kSearch, kSolve, kPredict, kWrite };

// "queue", "read" and so on.
std::string_view PhaseName(Phase phase);

// What a job is about to ask of a device, so that the scheduler can pick one and admit it.
struct DeviceDemand {
  struct CpuMemory {
    int64_t shared_bytes = 0;
    int64_t bytes_per_thread = 0;
  };

  // Returns the memory for a back end, with a pool of that many threads.
  int64_t BytesOn(kernels::Backend backend, int threads) const {
    if (backend != kernels::Backend::kCpu || !cpu) return memory_bytes;
    return cpu->shared_bytes + threads * cpu->bytes_per_thread;
  }
  // Raises the memory, so that it is also enough for `other` on its own.
  void Cover(const DeviceDemand& other);

  double operations = 0;         // A rough count of multiply-adds.
  int64_t memory_bytes = 0;      // Enough to work without tiling. The lease may grant less.
  std::optional<CpuMemory> cpu;  // What the CPU back end needs instead, if that differs.
};

// What an algorithm gets from the job that runs it. The daemon has one for each job.
class Runtime {
 public:
  virtual ~Runtime() = default;

  virtual ThreadPool& pool() = 0;

  // Ends the current phase and starts another. The result's Report() returns an error once the job
  // should stop.
  virtual Progress BeginPhase(Phase phase) = 0;

  // Tells the user of something odd that the job worked around. Thread-safe.
  virtual void Warn(std::string message) = 0;

  // Those that the user has had so far. Thread-safe.
  virtual std::vector<std::string> warnings() = 0;

  // Shows watchers how far a solver is from its optimum, until the phase ends. Thread-safe.
  virtual void ReportGap(double /*gap*/) {}

  // Waits until other jobs leave room for this one to hold `bytes` of host memory in all, which it
  // may then do until it ends. Call it before allocating, and not during a lease. A figure below an
  // earlier one changes nothing, and one beyond host_memory_limit() stands for that limit.
  virtual absl::Status ReserveHostMemory(int64_t /*bytes*/) { return absl::OkStatus(); }

  // Waits for a device, in the queue phase; begin a phase after it. Destroying the context releases
  // the device. A job holds one lease at a time, and all its leases are on the same device.
  virtual absl::StatusOr<std::unique_ptr<kernels::Context>> LeaseDevice(
      const DeviceDemand& demand) = 0;

  // The most host memory that the job may plan to hold.
  virtual int64_t host_memory_limit() const = 0;
};

}  // namespace ballast
