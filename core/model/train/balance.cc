#include "core/model/train/balance.h"

#include <algorithm>
#include <numeric>

#include "absl/strings/str_cat.h"

#include "base/status_macros.h"
#include "base/text.h"
#include "core/model/train/oversampling.h"

namespace ballast::model {

absl::StatusOr<Balanced> Balance(const Examples& real, const TrainingData& data,
                                 const BalanceOptions& options, uint64_t seed, Runtime& runtime) {
  Balanced balanced;
  table::Classes classes = real.classes;
  const auto has_rows = [](int64_t count) { return count > 0; };
  if (options.oversampling && std::ranges::count_if(classes.counts, has_rows) > 1) {
    ASSIGN_OR_RETURN(balanced.new_rows, Oversample(real, data.columns, *options.oversampling, seed,
                                                   data.source_rows, runtime));
    for (int c = 0; c < classes.size(); ++c) {
      classes.counts[c] += balanced.new_rows->classes.counts[c];
    }
  }
  ASSIGN_OR_RETURN(balanced.class_weights, WeighClasses(classes, data.task, options, runtime));
  return balanced;
}

absl::StatusOr<std::vector<double>> WeighClasses(const table::Classes& classes,
                                                 const LearningTask& task,
                                                 const BalanceOptions& options, Runtime& runtime) {
  std::vector<double> weights(classes.size(), 1);
  if (task.type != svm::Type::kCSvc) {
    if (options.has_class_weights()) runtime.Warn("ignored the class weights, which are for C-SVC");
    return weights;
  }
  const std::vector<int64_t>& counts = classes.counts;
  const double mean_rows = std::reduce(counts.begin(), counts.end(), 0.0) /
                           (classes.size() - std::ranges::count(counts, 0));
  for (int c = 0; options.balanced && c < classes.size(); ++c) {
    if (counts[c] > 0) weights[c] = mean_rows / counts[c];
  }
  std::vector<bool> given(classes.size());
  for (const auto& [name, weight] : options.class_weights) {
    const absl::StatusOr<int32_t> c = classes.Find(name);
    if (!c.ok() && task.lenient) {
      runtime.Warn(absl::StrCat("ignored a weight: ", c.status().message()));
      continue;
    }
    RETURN_IF_ERROR(c.status());
    if (given[*c]) {
      return absl::InvalidArgumentError(
          absl::StrCat("class ", Quoted(classes.names[*c]), " is given two weights"));
    }
    given[*c] = true;
    weights[*c] *= weight;
  }
  return weights;
}

}  // namespace ballast::model
