#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <vector>

#include "base/arithmetic.h"
#include "core/runtime/runtime.h"

namespace ballast {

// Runs an algorithm with no daemon, on the first device of a back end.
class TestRuntime final : public Runtime {
 public:
  struct Options {
    kernels::Backend backend = kernels::Backend::kCpu;
    int threads = 2;
    int64_t device_memory = 2 * kGiB;
    int64_t host_memory = 4 * kGiB;
  };

  TestRuntime() : TestRuntime(Options()) {}
  explicit TestRuntime(const Options& options) : options_(options), pool_(options.threads) {}

  ThreadPool& pool() override { return pool_; }
  Progress BeginPhase(Phase phase) override;
  void Warn(std::string message) override;
  std::vector<std::string> warnings() override;
  absl::StatusOr<std::unique_ptr<kernels::Context>> LeaseDevice(
      const DeviceDemand& demand) override;
  int64_t host_memory_limit() const override { return options_.host_memory; }

  // Cancels the job once it has entered `phase`.
  void CancelIn(Phase phase) { cancelled_phase_ = static_cast<int>(phase); }
  int leases() const { return leases_; }

 private:
  const Options options_;
  ThreadPool pool_;
  std::atomic<int> cancelled_phase_ = -1;
  std::atomic<int> leases_ = 0;
  std::mutex mutex_;
  std::vector<std::string> warnings_;  // Guarded by mutex_.
};

}  // namespace ballast
