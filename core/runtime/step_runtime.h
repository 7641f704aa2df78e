#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "core/runtime/runtime.h"

namespace ballast {

// The runtime of an algorithm that runs as one step of a larger job.
class StepRuntime final : public Runtime {
 public:
  struct Options {
    int64_t held_bytes = 0;  // Of host memory, by the rest of the job.
    // What later steps will ask of a device. It counts, since the first lease picks the device.
    double operations_ahead = 0;
    std::function<void(std::string)> warn;  // Thread-safe. By default the job's own.
  };

  // `job` must outlive this.
  StepRuntime(Runtime& job, Options options) : job_(job), options_(std::move(options)) {}

  ThreadPool& pool() override { return job_.pool(); }
  Progress BeginPhase(Phase phase) override { return job_.BeginPhase(phase); }
  void Warn(std::string message) override {
    options_.warn ? options_.warn(std::move(message)) : job_.Warn(std::move(message));
  }
  std::vector<std::string> warnings() override { return job_.warnings(); }
  void ReportGap(double gap) override { job_.ReportGap(gap); }
  absl::Status ReserveHostMemory(int64_t bytes) override {
    return job_.ReserveHostMemory(options_.held_bytes + bytes);
  }
  absl::StatusOr<std::unique_ptr<kernels::Context>> LeaseDevice(
      const DeviceDemand& demand) override {
    DeviceDemand whole = demand;
    whole.operations += options_.operations_ahead;
    return job_.LeaseDevice(whole);
  }
  int64_t host_memory_limit() const override {
    return std::max<int64_t>(job_.host_memory_limit() - options_.held_bytes, 0);
  }

 private:
  Runtime& job_;
  const Options options_;
};

}  // namespace ballast
