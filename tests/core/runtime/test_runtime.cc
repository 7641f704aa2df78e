#include "tests/core/runtime/test_runtime.h"

#include <utility>

#include "tests/kernels/devices.h"

namespace ballast {

Progress TestRuntime::BeginPhase(Phase phase) {
  return Progress([this, phase](double) {
    return cancelled_phase_ == static_cast<int>(phase) ? absl::CancelledError("cancelled")
                                                       : absl::OkStatus();
  });
}

void TestRuntime::Warn(std::string message) {
  const std::lock_guard lock(mutex_);
  warnings_.push_back(std::move(message));
}

absl::StatusOr<std::unique_ptr<kernels::Context>> TestRuntime::LeaseDevice(
    const DeviceDemand& /*demand*/) {
  kernels::Device* device = FindTestDevice(options_.backend);
  if (device == nullptr) return absl::NotFoundError("no such device");
  ++leases_;
  return device->CreateContext(options_.device_memory, pool_);
}

std::vector<std::string> TestRuntime::warnings() {
  const std::lock_guard lock(mutex_);
  return warnings_;
}

}  // namespace ballast
