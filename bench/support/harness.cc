#include "bench/support/harness.h"

#include <algorithm>
#include <chrono>
#include <iostream>
#include <string>
#include <vector>

#include "absl/flags/flag.h"
#include "absl/flags/parse.h"
#include "absl/strings/str_cat.h"

#include "base/host.h"
#include "base/status_macros.h"
#include "kernels/discovery.h"

ABSL_FLAG(std::string, device, "cpu", "cpu, cuda[:N] or opencl[:N]");
ABSL_FLAG(int, threads, 0, "Host threads; 0 for every usable core");
ABSL_FLAG(int64_t, device_memory, 0, "The budget in bytes; 0 for half the device's memory");
ABSL_FLAG(int, repeats, 5, "Timed runs, after one to warm up");

namespace ballast::bench {
namespace {

absl::StatusOr<kernels::Device*> ChosenDevice() {
  static const auto* const inventory = new kernels::Inventory(kernels::DiscoverDevices());
  const std::string id = absl::GetFlag(FLAGS_device);
  for (const auto& device : inventory->devices) {
    if (device->info().id == id || device->info().id == id + ":0") return device.get();
  }
  return absl::NotFoundError(absl::StrCat("there is no device ", id));
}

}  // namespace

int Main(int argc, char** argv, absl::Status (*benchmark)()) {
  absl::ParseCommandLine(argc, argv);
  const absl::Status status = benchmark();
  if (!status.ok()) std::cerr << status << '\n';
  return status.ok() ? 0 : 1;
}

absl::StatusOr<double> MedianSeconds(const std::function<absl::Status(kernels::Context&)>& work) {
  ASSIGN_OR_RETURN(kernels::Device * device, ChosenDevice());
  const int threads = absl::GetFlag(FLAGS_threads);
  const int64_t limit = absl::GetFlag(FLAGS_device_memory);
  const int64_t budget = limit > 0 ? limit : device->info().memory_bytes / 2;
  ThreadPool pool(threads > 0 ? threads : UsableCores());

  std::vector<double> seconds;
  for (int run = 0; run <= std::max(absl::GetFlag(FLAGS_repeats), 1); ++run) {
    const auto start = std::chrono::steady_clock::now();
    ASSIGN_OR_RETURN(const auto context, device->CreateContext(budget, pool));
    RETURN_IF_ERROR(work(*context));
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    if (run > 0) seconds.push_back(elapsed.count());
  }
  std::ranges::sort(seconds);
  return seconds[seconds.size() / 2];
}

}  // namespace ballast::bench
