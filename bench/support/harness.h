// What the benchmark programs share: the flags --device, --threads, --device_memory and --repeats,
// and the way of timing.

#pragma once

#include <functional>

#include "absl/status/statusor.h"

#include "kernels/device.h"

namespace ballast::bench {

// Parses the flags and runs `benchmark`. Returns the exit code.
int Main(int argc, char** argv, absl::Status (*benchmark)());

// Runs `work` once to warm up and then --repeats times, each in a new context as a job would, and
// returns the median of the seconds.
absl::StatusOr<double> MedianSeconds(const std::function<absl::Status(kernels::Context&)>& work);

}  // namespace ballast::bench
