#include "core/svm/resource_estimate.h"

#include <algorithm>
#include <array>

#include "base/arithmetic.h"
#include "core/svm/decisions.h"
#include "core/svm/predict.h"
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
constexpr int64_t kPanelBytesPerColumn = 32 * kKiB;  // The CPU's, with 64 threads.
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

int64_t ResidentBytes(KernelKind kind, std::span<const MatrixView> parts) {
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t stored_values = 0;
  for (const MatrixView& part : parts) {
    rows += part.rows;
    columns = std::max(columns, part.columns);
    stored_values += part.stored_values();
  }
  const int64_t used = std::min(columns, stored_values);
  const int64_t cells = kind == KernelKind::kPrecomputed
                            ? std::min(rows * columns, kMostCells)
                            : std::min(rows * used, SvmRows::kCellsPerValue * stored_values);
  return (cells + rows * kRowPadding) * int64_t{sizeof(double)} + rows * kBytesPerRow +
         std::min(used * kPanelBytesPerColumn, kGiB) + kScratchBytes;
}

DeviceDemand TrainingDemand(const MatrixView& rows, int class_count, const TrainOptions& options) {
  const int64_t machines = (1 + std::clamp<int64_t>(options.folds, 0, rows.rows)) *
                           (options.probability ? 1 + kProbabilityFolds : 1);
  return TrainingDemand(Workload{{&rows, 1}, rows.rows, machines}, class_count, options);
}

DeviceDemand PredictionDemand(const Machine& machine, const MatrixView& vectors,
                              const MatrixView& rows) {
  return {.operations = OperationsPerKernelValue(rows) * rows.rows * vectors.rows,
          .memory_bytes = ResidentBytes(machine.kernel.kind, std::array{vectors, rows}) +
                          LeastDecidingBytes(vectors.rows, std::max(machine.class_count(), 2))};
}

}  // namespace ballast::svm
