#include "core/resample/neighbors/device_lease.h"

#include <algorithm>

#include "base/status_macros.h"

namespace ballast::resample {

DeviceDemand SearchDemand(double pairs, double points, double width, int k) {
  // A value is there as it is and in a cheaper form, and a neighbour with some that are rejected.
  constexpr double kBytesPerValue = 12;
  constexpr double kBytesPerNeighbor = 32;
  // A GPU also holds the pairs that wait to be ranked, and pads its rows.
  constexpr double kGpuBytesPerPoint = 512;
  constexpr double kGpuBytesPerNeighbor = 64;
  constexpr double kMostBytes = 0x1p62;
  const auto bytes = [&](double more) -> int64_t {
    return std::min(points * (width * kBytesPerValue + more), kMostBytes);
  };
  return {.operations = pairs * width,
          .memory_bytes = bytes(k * kGpuBytesPerNeighbor + kGpuBytesPerPoint),
          .cpu = {{.shared_bytes = bytes(k * kBytesPerNeighbor)}}};
}

absl::StatusOr<DeviceLease> DeviceLease::Take(Runtime& runtime, const DeviceDemand& demand,
                                              Phase phase) {
  ASSIGN_OR_RETURN(std::unique_ptr<kernels::Context> context, runtime.LeaseDevice(demand));
  return DeviceLease{std::move(context), runtime.BeginPhase(phase)};
}

Progress ProgressShares::Next(double work) {
  const double begin = std::exchange(done_, std::min(done_ + work, work_));
  return progress_.Part(begin / work_, done_ / work_);
}

}  // namespace ballast::resample
