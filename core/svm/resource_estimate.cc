#include <algorithm>

#include "base/arithmetic.h"
#include "core/svm/decisions.h"
#include "core/svm/predict.h"
#include "core/svm/train.h"
#include "kernels/svm/ops.h"

namespace ballast::svm {
namespace {

using kernels::MatrixView;
using kernels::SvmRows;

// Upper bounds on what any back end holds, in float64.
constexpr int64_t kBytesPerRow = 32;
constexpr int64_t kBytesPerVariable = 64;
constexpr int64_t kLargestSet = 1024;
constexpr int64_t kSetPadding = 64;
constexpr int64_t kBytesPerSetMember = 64;
constexpr int64_t kRowPadding = 32;
constexpr int64_t kPanelBytesPerColumn = 32 * kKiB;  // The CPU's, with 64 threads.
constexpr int64_t kScratchBytes = 256 * kMiB;
// Beyond any device, and far from overflowing.
constexpr int64_t kMostCells = int64_t{1} << 50;

double OperationsPerKernelValue(const MatrixView& rows) {
  return kOperationsPerValue + rows.stored_values() / std::max<double>(rows.rows, 1);
}

int64_t RowBytes(KernelKind kind, int64_t rows, int64_t columns, int64_t stored_values) {
  const int64_t used = std::min(columns, stored_values);
  const int64_t cells = kind == KernelKind::kPrecomputed
                            ? std::min(rows * columns, kMostCells)
                            : std::min(rows * used, SvmRows::kCellsPerValue * stored_values);
  return (cells + rows * kRowPadding) * int64_t{sizeof(double)} + rows * kBytesPerRow +
         std::min(used * kPanelBytesPerColumn, kGiB) + kScratchBytes;
}

}  // namespace

DeviceDemand TrainingDemand(const MatrixView& rows, int class_count, const TrainOptions& options) {
  const int64_t machines = (1 + std::clamp<int64_t>(options.folds, 0, rows.rows)) *
                           (options.probability ? 1 + kProbabilityFolds : 1);
  return TrainingDemand(Workload{{&rows, 1}, rows.rows, machines}, class_count, options);
}

DeviceDemand TrainingDemand(const Workload& work, int class_count, const TrainOptions& options) {
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t stored_values = 0;
  for (const MatrixView& part : work.parts) {
    rows += part.rows;
    columns = std::max(columns, part.columns);
    stored_values += part.stored_values();
  }
  const int64_t classes = IsClassifier(options.type) ? std::clamp(class_count, 2, kMaxClasses) : 2;
  const int64_t each = (IsRegressor(options.type) ? 2 : 1) * work.rows_each;
  const int64_t problems =
      std::min<int64_t>(work.machines * PairCount(classes), kernels::DualProblems::kMaxCount);
  const int64_t set = std::min(each + kSetPadding, kLargestSet);
  const int64_t variables = std::min(problems, work.machines * (classes - 1)) * each;
  // Each variable moves about once, and each move meets every row of its problem.
  return {.operations =
              OperationsPerKernelValue(work.parts.front()) * work.rows_each * each * work.machines,
          .memory_bytes = RowBytes(options.kernel.kind, rows, columns, stored_values) +
                          variables * kBytesPerVariable +
                          problems * set * (set * int64_t{sizeof(double)} + kBytesPerSetMember)};
}

DeviceDemand PredictionDemand(const Machine& machine, const MatrixView& vectors,
                              const MatrixView& rows) {
  return {.operations = OperationsPerKernelValue(rows) * rows.rows * vectors.rows,
          .memory_bytes = RowBytes(machine.kernel.kind, vectors.rows + rows.rows,
                                   std::max(vectors.columns, rows.columns),
                                   vectors.stored_values() + rows.stored_values()) +
                          LeastDecidingBytes(vectors.rows, std::max(machine.class_count(), 2))};
}

}  // namespace ballast::svm
