#include "core/model/defaults.h"

#include <algorithm>
#include <cmath>

#include "core/table/statistics.h"

namespace ballast::model {
namespace {

// A variance this close to 1 is that of a standardised column, apart from rounding.
constexpr double kUnitRounding = 1e-6;

}  // namespace

double TotalVariance(const kernels::MatrixView& features, ThreadPool& pool) {
  double total = 0;
  for (const table::Summary& column : Summarize(features, table::Medians::kWhereMissing, pool)) {
    const double variance = column.deviation * column.deviation;
    total += std::abs(variance - 1) < kUnitRounding ? 1 : variance;
  }
  return total;
}

double TargetSpread(std::span<const double> targets, ThreadPool& pool) {
  const auto column = kernels::MatrixView::Dense(targets.data(), targets.size(), 1);
  const double deviation = Summarize(column, table::Medians::kWhereMissing, pool).front().deviation;
  return deviation > 0 ? deviation : 1;
}

TrainOptions WithDefaults(TrainOptions options, const TableScale& table, ThreadPool& pool) {
  const svm::TrainOptions libsvm;
  const double spread = options.lenient ? 1 : TargetSpread(table.targets, pool);
  options.c = options.c.value_or(libsvm.c * spread);
  options.epsilon = options.epsilon.value_or(libsvm.epsilon * spread);
  options.tolerance = options.tolerance.value_or(libsvm.tolerance * spread);
  if (options.gamma) return options;
  options.gamma = 1.0 / std::max<int64_t>(table.libsvm_features, 1);
  if (options.lenient || table.is_libsvm_text || options.kernel == svm::KernelKind::kLinear ||
      options.kernel == svm::KernelKind::kPrecomputed) {
    return options;
  }
  const double gamma = 1 / TotalVariance(table.features, pool);
  if (std::isnormal(gamma)) options.gamma = gamma;
  return options;
}

}  // namespace ballast::model
