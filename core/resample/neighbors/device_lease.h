#pragma once

#include <memory>
#include <utility>

#include "absl/status/statusor.h"

#include "base/progress.h"
#include "core/runtime/runtime.h"

namespace ballast::resample {

// What comparing `pairs` pairs, among `points` points of that width, asks of a device.
DeviceDemand SearchDemand(double pairs, double points, double width, int k);

// A device, and the progress of the phase that uses it.
struct Lease {
  static absl::StatusOr<Lease> Take(Runtime& runtime, const DeviceDemand& demand,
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
