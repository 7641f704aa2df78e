#include "core/svm/work_limit.h"

#include <algorithm>
#include <limits>
#include <vector>

#include "base/buffer.h"
#include "base/status_macros.h"

namespace ballast::svm {
namespace {

using kernels::Expansion;

constexpr double kGpuOperations = 5e10;  // These two are for each compute unit.
constexpr double kOtherOperations = 5e8;
constexpr double kGpuFloat64Cost = 16;
constexpr double kLeastLaunchTargets = 64;

// Evaluates each group for at most `count` of its targets, from `first` on.
absl::Status EvaluatePart(kernels::ResidentRows& rows, const Expansion& whole, int64_t first,
                          int64_t count, std::span<double> sums, const Progress& stop) {
  std::vector<Expansion::Group> groups(whole.groups.begin(), whole.groups.end());
  int64_t size = 0;
  for (Expansion::Group& group : groups) {
    const int64_t skipped = std::min<int64_t>(first, group.targets.size);
    group.targets.start += skipped;
    group.targets.size = std::min(count, group.targets.size - skipped);
    size += int64_t{group.targets.size} * whole.outputs;
  }
  Expansion part = whole;
  part.groups = groups;
  Buffer<double> found(size);
  RETURN_IF_ERROR(rows.Evaluate(part, found, stop));
  for (int64_t g = 0, from = 0, to = first; g < std::ssize(groups); ++g) {
    for (int output = 0; output < whole.outputs; ++output) {
      for (int32_t i = 0; i < groups[g].targets.size; ++i) sums[to + i] = found[from + i];
      from += groups[g].targets.size;
      to += whole.groups[g].targets.size;
    }
  }
  return absl::OkStatus();
}

}  // namespace

double KernelValuesAtOnce(const kernels::DeviceInfo& device, const kernels::SvmRows& rows,
                          kernels::Precision precision) {
  if (device.backend == kernels::Backend::kCpu) return std::numeric_limits<double>::infinity();
  const bool sparse = rows.must_stay_sparse();
  const double row_length = sparse ? 1.0 * rows.nonzeros() / rows.rows() : rows.columns();
  const bool wide = sparse || precision == kernels::Precision::kFloat64;
  const double operations =
      device.is_gpu ? kGpuOperations / (wide ? kGpuFloat64Cost : 1) : kOtherOperations;
  return operations * device.compute_units / (kOperationsPerValue + row_length);
}

absl::Status EvaluateInLaunches(kernels::ResidentRows& rows, const Expansion& expansion,
                                std::span<double> sums, const Progress& stop,
                                kernels::LaunchSize& values) {
  double all_values = 0;
  int64_t targets = 0;
  for (const Expansion::Group& group : expansion.groups) {
    all_values += 1.0 * group.targets.size * group.terms.size * expansion.outputs;
    targets = std::max<int64_t>(targets, group.targets.size);
  }
  if (all_values <= values.work()) {
    return values.Measure(all_values, [&] { return rows.Evaluate(expansion, sums, stop); });
  }
  const double per_target = all_values / targets;
  for (int64_t first = 0, count = 0; first < targets; first += count) {
    RETURN_IF_ERROR(stop.Report(0));
    count = std::min<double>(std::max(values.work() / per_target, kLeastLaunchTargets),
                             targets - first);
    RETURN_IF_ERROR(values.Measure(count * per_target, [&] {
      return EvaluatePart(rows, expansion, first, count, sums, stop);
    }));
  }
  return absl::OkStatus();
}

}  // namespace ballast::svm
