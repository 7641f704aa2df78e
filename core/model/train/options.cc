#include "core/model/train/options.h"

#include <cmath>

#include "absl/strings/str_cat.h"

#include "base/status_macros.h"
#include "base/text.h"
#include "core/model/train/oversampling.h"

namespace ballast::model {

svm::SolverOptions ToSolverOptions(const LearningTask& task, const MachineOptions& options) {
  const svm::SolverOptions unset;
  return {.type = task.type,
          .kernel = {.kind = task.kernel,
                     .gamma = options.gamma.value_or(1),
                     .coef0 = options.coef0,
                     .degree = options.degree},
          .c = options.c.value_or(unset.c),
          .nu = options.nu,
          .epsilon = options.epsilon.value_or(unset.epsilon),
          .tolerance = options.tolerance.value_or(unset.tolerance),
          .probability = options.probability,
          .folds = options.folds,
          .seed = options.seed,
          .limits = options.limits,
          .max_vectors = options.max_vectors,
          .fields = task.fields};
}

absl::Status Validate(const TrainOptions& options) {
  const LearningTask& task = options.task;
  const BalanceOptions& balance = options.balance;
  if (balance.oversampling) RETURN_IF_ERROR(Validate(task, *balance.oversampling));
  for (const auto& [name, weight] : balance.class_weights) {
    if (std::isfinite(weight) && weight > 0) continue;
    return absl::InvalidArgumentError(absl::StrCat("the weight of class ", Quoted(name),
                                                   " must be a positive number, not ", weight));
  }
  if (balance.has_class_weights() && task.type != svm::Type::kCSvc && !task.lenient) {
    return absl::InvalidArgumentError(
        "class weights are only for c-svc; with another type, weight the rows with `weight`");
  }
  if (!options.columns.positive.empty() && !svm::IsClassifier(task.type)) {
    return absl::InvalidArgumentError("`positive` is for c-svc and nu-svc");
  }
  if (options.format != ModelFormat::kBallast && options.format != ModelFormat::kLibsvm) {
    return absl::InvalidArgumentError(
        "training makes a model in Ballast's format or LIBSVM's; for another format, export the "
        "model afterwards");
  }
  if (task.kernel == svm::KernelKind::kPrecomputed &&
      options.columns.scaling.value_or(table::Scaling::kNone) != table::Scaling::kNone) {
    return absl::InvalidArgumentError("a precomputed kernel cannot be scaled; leave out `scaling`");
  }
  return svm::CheckOptions(ToSolverOptions(task, options.machine), /*class_count=*/2);
}

}  // namespace ballast::model
