#include "core/model/train/options.h"

#include <cmath>

#include "absl/strings/str_cat.h"

#include "base/status_macros.h"
#include "base/text.h"
#include "core/model/train/oversampling.h"

namespace ballast::model {

svm::TrainOptions SolverOptions(const TrainOptions& options) {
  const svm::TrainOptions unset;
  return {.type = options.type,
          .kernel = {.kind = options.kernel,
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
          .max_vectors = options.max_vectors};
}

absl::Status Validate(const TrainOptions& options) {
  if (options.oversampling) RETURN_IF_ERROR(ValidateOversampling(options));
  for (const auto& [name, weight] : options.class_weights) {
    if (std::isfinite(weight) && weight > 0) continue;
    return absl::InvalidArgumentError(absl::StrCat("the weight of class ", Quoted(name),
                                                   " must be a positive number, not ", weight));
  }
  if (HasClassWeights(options) && options.type != svm::Type::kCSvc && !options.lenient) {
    return absl::InvalidArgumentError(
        "class weights are only for c-svc; with another type, weight the rows with `weight`");
  }
  if (!options.positive.empty() && !svm::IsClassifier(options.type)) {
    return absl::InvalidArgumentError("`positive` is for c-svc and nu-svc");
  }
  if (options.format != Format::kBallast && options.format != Format::kLibsvm) {
    return absl::InvalidArgumentError(
        "training makes a model in Ballast's format or LIBSVM's; for another format, export the "
        "model afterwards");
  }
  if (options.kernel == svm::KernelKind::kPrecomputed &&
      options.scaling.value_or(table::Scaling::kNone) != table::Scaling::kNone) {
    return absl::InvalidArgumentError("a precomputed kernel cannot be scaled; leave out `scaling`");
  }
  return svm::CheckOptions(SolverOptions(options), /*class_count=*/2);
}

}  // namespace ballast::model
