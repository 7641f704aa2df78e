#pragma once

#include <memory>
#include <utility>

#include "absl/status/statusor.h"

#include "base/progress.h"
#include "core/runtime/runtime.h"

namespace ballast::resample {

// Returns what a device needs to compare `pairs` pairs among `points` points of that width.
DeviceDemand SearchDemand(double pairs, double points, double width, int k);

// Holds a device until it is destroyed, with the progress of the phase that uses the device.
struct DeviceLease {
  static absl::StatusOr<DeviceLease> Take(Runtime& runtime, const DeviceDemand& demand,
                                          Phase phase = Phase::kSearch);

  std::unique_ptr<kernels::Context> context;
  Progress progress;
};

// Hands out the progress of consecutive steps, each in proportion to its work.
class ProgressShares {
 public:
  ProgressShares(Progress progress, double work) : progress_(std::move(progress)), work_(work) {}

  Progress Next(double work);
  Progress Rest() { return Next(work_); }

 private:
  Progress progress_;
  double work_;
  double done_ = 0;
};

}  // namespace ballast::resample
