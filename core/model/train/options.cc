#include "core/model/train/options.h"

#include <cmath>

#include "absl/strings/str_cat.h"

#include "base/status_macros.h"
#include "base/text.h"
#include "core/model/train/oversampling.h"
#include "core/model/train/undersampling.h"

namespace ballast::model {
namespace {

absl::Status CheckColumnOptions(const ColumnOptions& columns) {
  if (!columns.label.empty() && !columns.labels.empty()) {
    return absl::InvalidArgumentError("give `label` or `labels`, not both");
  }
  if (!columns.time.empty() && !columns.group.empty()) {
    return absl::InvalidArgumentError(
        "folds follow either `time` or `group`, not both; keep the one that tells the rows to "
        "predict from the training rows, and list the other in `carry`");
  }
  if (columns.date_order && columns.time.empty()) {
    return absl::InvalidArgumentError("`date_order` is for the column that `time` names");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckResampling(const BalanceOptions& balance, bool multi_label) {
  if (multi_label && balance.undersampling) {
    return absl::InvalidArgumentError(
        "undersampling is not for several labels, since a row that is common for one label may be "
        "rare for another; use class weights, or oversample with mlsmote");
  }
  if (!balance.oversampling) return absl::OkStatus();
  const std::string& method = balance.oversampling->method;
  if (multi_label == (resample::LabelKindOf(method) == resample::LabelKind::kSet)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrCat(
      method, multi_label ? " is for one class in each row; several labels take mlsmote"
                          : " is for several labels; name their columns in `labels`"));
}

absl::Status CheckMultiLabel(const LearningTask& task, const ColumnOptions& columns) {
  if (task.type != svm::Type::kCSvc) {
    return absl::InvalidArgumentError("several labels need `type=c-svc`");
  }
  if (columns.positive.empty()) return absl::OkStatus();
  return absl::InvalidArgumentError(
      "`positive` is not for several labels, where the rows that have a label are its positive "
      "ones");
}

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
  if (balance.undersampling) RETURN_IF_ERROR(Validate(task, *balance.undersampling));
  RETURN_IF_ERROR(CheckColumnOptions(options.columns));
  if (!options.columns.labels.empty()) RETURN_IF_ERROR(CheckMultiLabel(task, options.columns));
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
