#include "core/svm/resource_estimate.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "core/svm/train.h"
#include "core/svm/work_limit.h"
#include "kernels/svm/ops.h"

namespace ballast::svm {
namespace {

using kernels::MatrixView;
using kernels::SvmRows;

// Upper bounds on what any back end holds, in float64.
constexpr int64_t kBytesPerRow = 32;
constexpr int64_t kRowPadding = 32;
// Each thread of the CPU expands a panel of rows, and holds a working set's kernel matrix.
constexpr int64_t kPanelRows = 64;
constexpr int64_t kCpuSetBytes = 2 * kMiB;
constexpr int64_t kScratchBytes = 256 * kMiB;
// Beyond any device, and far from overflowing.
constexpr int64_t kMostCells = int64_t{1} << 50;
// These are the operations of a DeviceDemand that one compute unit does in a second.
constexpr double kCudaRate = 5e11;
constexpr double kOtherGpuRate = 5e10;
constexpr double kCoreRate = 2e10;

}  // namespace

double OperationsPerKernelValue(const MatrixView& rows) {
  return kOperationsPerValue + rows.stored_values() / std::max<double>(rows.rows, 1);
}

double ExpectedSeconds(const kernels::DeviceInfo& device, const DeviceDemand& demand) {
  const double rate = device.backend == kernels::Backend::kCuda ? kCudaRate
                      : device.is_gpu                           ? kOtherGpuRate
                                                                : kCoreRate;
  return demand.operations / (rate * device.compute_units);
}

int64_t LongestRow(const MatrixView& rows) {
  if (!rows.sparse()) return rows.columns;
  int64_t longest = 0;
  for (int64_t row = 0; row < rows.rows; ++row) {
    longest = std::max(longest, rows.row_starts[row + 1] - rows.row_starts[row]);
  }
  return longest;
}

DeviceDemand ResidentDemand(KernelKind kind, std::span<const MatrixView> parts,
                            int64_t other_bytes) {
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t stored_values = 0;
  int64_t longest = 0;
  for (const MatrixView& part : parts) {
    rows += part.rows;
    columns = std::max(columns, part.columns);
    stored_values += part.stored_values();
    longest = std::max(longest, LongestRow(part));
  }
  const bool precomputed = kind == KernelKind::kPrecomputed;
  const int64_t used = precomputed ? columns : std::min(columns, stored_values);
  // Rows are held dense if that takes at most so many cells for each stored value.
  const auto bytes = [&](int64_t cells_per_value) {
    const int64_t cells =
        std::min(rows * used, precomputed ? kMostCells : cells_per_value * stored_values);
    return (cells + rows * kRowPadding) * int64_t{sizeof(double)} + rows * kBytesPerRow +
           kScratchBytes + other_bytes;
  };
  // A linear model's vectors may be added up into weights, which use every column.
  const int64_t panel_columns =
      precomputed || kind == KernelKind::kLinear ? used : std::min(used, kPanelRows * longest);
  return {.memory_bytes = bytes(SvmRows::kCellsPerValue),
          .cpu = {{.shared_bytes = bytes(SvmRows::kSparseCost),
                   .bytes_per_thread = panel_columns * kPanelRows * int64_t{sizeof(double)} +
                                       used * int64_t{sizeof(int32_t)} + kCpuSetBytes}}};
}

DeviceDemand TrainingDemand(const MatrixView& rows, int class_count, const SolverOptions& options,
                            int label_count) {
  const int64_t machines = (1 + std::clamp<int64_t>(options.folds, 0, rows.rows)) *
                           (options.probability ? 1 + kProbabilityFolds : 1) *
                           std::max(label_count, 1);
  return TrainingDemand(Workload{{&rows, 1}, rows.rows, machines}, class_count, options);
}

}  // namespace ballast::svm
