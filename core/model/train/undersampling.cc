#include "core/model/train/undersampling.h"

#include <string>
#include <utility>

#include "base/status_macros.h"
#include "core/model/train/oversampling.h"
#include "core/runtime/step_runtime.h"
#include "core/undersample/plan.h"

namespace ballast::model {

absl::Status Validate(const LearningTask& task, const Undersampling& options) {
  if (!svm::IsClassifier(task.type) || task.kernel == svm::KernelKind::kPrecomputed) {
    return absl::InvalidArgumentError(
        "undersampling is for c-svc and nu-svc, and not for a precomputed kernel");
  }
  if (!options.ratio) return absl::OkStatus();
  if (!undersample::TakesSizes(options.method)) {
    return absl::InvalidArgumentError(
        "`undersample_ratio` is for random and nearmiss; the other methods remove only the rows "
        "that overlap");
  }
  return undersample::Validate({.method = options.method, .ratio = options.ratio});
}

absl::StatusOr<std::vector<int32_t>> Undersample(const Examples& examples,
                                                 const FeatureColumns& columns,
                                                 const Undersampling& options, bool oversampled,
                                                 uint64_t seed, Runtime& runtime) {
  const resample::Options shared = OversampleOptionsFor(examples, columns, {}, seed);
  undersample::Options asked = {.label = shared.label,
                                .method = options.method,
                                .ratio = options.ratio,
                                .seed = seed,
                                .roles = {.carry = shared.carry,
                                          .categorical = shared.categorical,
                                          .numeric = shared.numeric},
                                .scale = shared.scale};
  const table::Classes& classes = examples.classes;
  for (int c = 0; oversampled && !undersample::TakesSizes(options.method) && c < classes.size();
       ++c) {
    if (classes.counts[c] > 0) asked.classes.push_back(classes.names[c]);
  }
  // Training cannot give each class a size of its own, so that advice is left out.
  const auto warn = [&](const std::string& message) {
    runtime.Warn(message.substr(0, message.find("; `counts`")));
  };
  StepRuntime step(runtime, {.warn = warn});
  ASSIGN_OR_RETURN(auto source, SourceOf(examples, runtime.pool()));
  ASSIGN_OR_RETURN(const std::vector<int64_t> kept,
                   undersample::KeptRows(std::move(source), asked, step));
  return std::vector<int32_t>(kept.begin(), kept.end());
}

}  // namespace ballast::model
