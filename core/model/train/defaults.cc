#include "core/model/train/defaults.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/status_macros.h"
#include "core/table/features/statistics.h"

namespace ballast::model {
namespace {

// A variance this close to 1 is that of a standardised column, apart from rounding.
constexpr double kUnitRounding = 1e-6;
// A target is an outlier beyond so many median distances from the median. For normal targets that
// is over five standard deviations.
constexpr double kOutlierDistances = 8;

double DefaultGamma(const TrainingData& data, const FittedFeatures& fitted, ThreadPool& pool) {
  const double libsvm = 1.0 / std::max<int64_t>(ReportedFeatureCount(data, fitted.encoding), 1);
  if (data.task.lenient || data.is_libsvm_text || data.task.kernel == svm::KernelKind::kLinear ||
      data.task.kernel == svm::KernelKind::kPrecomputed) {
    return libsvm;
  }
  const double gamma = 1 / TotalVariance(fitted.features.view(), pool);
  return std::isnormal(gamma) ? gamma : libsvm;
}

}  // namespace

double TotalVariance(const kernels::MatrixView& features, ThreadPool& pool) {
  double total = 0;
  for (const table::ColumnStatistics& column :
       Summarize(features, table::Medians::kWhereMissing, pool)) {
    const double variance = column.deviation * column.deviation;
    total += std::abs(variance - 1) < kUnitRounding ? 1 : variance;
  }
  return total;
}

double TargetSpread(std::span<const double> targets, ThreadPool& pool) {
  const auto summarize = [&](std::span<const double> values) {
    const auto column = kernels::MatrixView::Dense(values.data(), values.size(), 1);
    return Summarize(column, table::Medians::kAll, pool).front();
  };
  const double median = summarize(targets).median;
  // Leaving out the targets at the median keeps a spread where most of them are 0.
  std::vector<double> values;
  for (const double target : targets) {
    if (target != median) values.push_back(std::abs(target - median));
  }
  if (values.empty()) return 1;
  const double reach = kOutlierDistances * summarize(values).median;
  values.assign(targets.begin(), targets.end());
  for (double& value : values) value = std::clamp(value, median - reach, median + reach);
  return summarize(values).deviation;
}

absl::StatusOr<svm::SolverOptions> WithDefaults(MachineOptions options, const TrainingData& data,
                                                const FittedFeatures& fitted, ThreadPool& pool) {
  const LearningTask& task = data.task;
  if (svm::IsClassifier(task.type)) {
    // Each of several labels has two classes.
    const int classes = data.examples.classes.size() + 2 * data.examples.label_count();
    RETURN_IF_ERROR(svm::CheckOptions(ToSolverOptions(task, options), classes));
  }
  const svm::SolverOptions libsvm;
  const double spread = task.lenient ? 1 : TargetSpread(data.examples.targets, pool);
  options.c = options.c.value_or(libsvm.c * spread);
  options.epsilon = options.epsilon.value_or(libsvm.epsilon * spread);
  options.tolerance = options.tolerance.value_or(libsvm.tolerance * spread);
  if (!options.gamma) options.gamma = DefaultGamma(data, fitted, pool);
  return ToSolverOptions(task, options);
}

}  // namespace ballast::model
