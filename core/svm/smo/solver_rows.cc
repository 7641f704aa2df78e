#include "core/svm/smo/solver_rows.h"

#include <optional>

#include "base/status_macros.h"
#include "core/svm/outliers.h"

namespace ballast::svm {

absl::StatusOr<RowForm> SolverRows::Choose(const kernels::KernelFunction& kernel,
                                           const Magnitudes& magnitudes, double tolerance) {
  ASSIGN_OR_RETURN(const kernels::Precision needed,
                   AccuracyOf({}).ForTraining(kernel, magnitudes, tolerance));
  if (needed == kernels::Precision::kFloat32) return RowForm();
  const RowForm best = BestSingle(kernel);
  const auto then = AccuracyOf(best).ForTraining(kernel, magnitudes, tolerance);
  return then.ok() && *then == kernels::Precision::kFloat32 ? best : kWideRows;
}

RowForm SolverRows::BestSingle(const kernels::KernelFunction& kernel) {
  if (kernel.kind != kernels::KernelKind::kRbf) return {};
  const auto [entry, is_new] = narrowed_.try_emplace(kernel.gamma);
  if (is_new) {
    const std::optional<Outliers> outliers = FindOutliers(given_, kernel, context_.pool());
    if (outliers) entry->second = NarrowGaps(given_, *outliers, context_.pool());
  }
  return {.gamma = entry->second ? kernel.gamma : 0};
}

const kernels::SvmRows& SolverRows::In(const RowForm& form) const {
  return form.gamma == 0 ? given_ : *narrowed_.at(form.gamma);
}

absl::StatusOr<kernels::ResidentRows*> SolverRows::Load(const RowForm& form) {
  if (!resident_ || form != loaded_) {
    resident_.reset();
    loaded_ = form;
    ASSIGN_OR_RETURN(resident_, context_.svm().Load(In(form), form.precision));
  }
  return resident_.get();
}

}  // namespace ballast::svm
