#include "core/model/train/balance.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <span>

#include "absl/strings/str_cat.h"

#include "base/status_macros.h"
#include "base/text.h"
#include "core/model/train/oversampling.h"
#include "core/model/train/undersampling.h"

namespace ballast::model {
namespace {

// Returns the weight that the options state for each of `classes`, or else 1.
absl::StatusOr<std::vector<double>> StatedWeights(const table::Classes& classes,
                                                  const LearningTask& task,
                                                  const BalanceOptions& options, Runtime& runtime) {
  std::vector<double> weights(classes.size(), 1);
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
    weights[*c] = weight;
  }
  return weights;
}

// Multiplies the weights so that all the classes that have rows weigh the same.
void EqualizeWeights(std::span<const int64_t> counts, std::span<double> weights) {
  const double mean_rows = std::reduce(counts.begin(), counts.end(), 0.0) /
                           (std::ssize(counts) - std::ranges::count(counts, 0));
  for (size_t c = 0; c < counts.size(); ++c) {
    if (counts[c] > 0) weights[c] *= mean_rows / counts[c];
  }
}

// With undersampling to follow, the classes by default meet at the geometric mean of their sizes.
Oversampling OversamplingOf(const BalanceOptions& options, std::vector<int64_t> counts) {
  Oversampling oversampling = *options.oversampling;
  if (oversampling.ratio || !options.undersampling ||
      !undersample::TakesSizes(options.undersampling->method)) {
    return oversampling;
  }
  std::erase(counts, 0);
  const auto [fewest, most] = std::ranges::minmax(counts);
  const double final_ratio = options.undersampling->ratio.value_or(1);
  oversampling.ratio = std::sqrt(final_ratio * fewest / most);
  return oversampling;
}

}  // namespace

absl::StatusOr<Balanced> Balance(const Examples& real, const TrainingData& data,
                                 const BalanceOptions& options, uint64_t seed, Runtime& runtime) {
  Balanced balanced;
  const std::vector<int64_t>& counts = real.classes.counts;
  const bool has_one_class = std::ssize(counts) - std::ranges::count(counts, 0) == 1;
  std::optional<Examples>
      changed;  // These are the rows that result, unless they are the real ones.
  if (options.resamples() && !has_one_class) {
    changed = real;
    if (options.oversampling) {
      ASSIGN_OR_RETURN(balanced.new_rows,
                       Oversample(real, data.columns, OversamplingOf(options, counts), seed,
                                  data.source_rows, runtime));
      changed->Append(*balanced.new_rows);
    }
    if (options.undersampling) {
      ASSIGN_OR_RETURN(balanced.kept, Undersample(*changed, data.columns, *options.undersampling,
                                                  options.oversampling.has_value(), seed, runtime));
      std::ranges::fill(changed->classes.counts, 0);
      for (const int32_t row : *balanced.kept) ++changed->classes.counts[changed->row_classes[row]];
    }
  }
  ASSIGN_OR_RETURN(balanced.class_weights,
                   WeighClasses(changed ? *changed : real, data.task, options, runtime));
  return balanced;
}

absl::StatusOr<std::vector<double>> WeighClasses(const Examples& examples, const LearningTask& task,
                                                 const BalanceOptions& options, Runtime& runtime) {
  const table::Classes& classes = examples.classes;
  if (task.type != svm::Type::kCSvc) {
    if (options.has_class_weights()) runtime.Warn("ignored the class weights, which are for C-SVC");
    return std::vector<double>(classes.size(), 1);
  }
  if (examples.label_count() == 0) {
    ASSIGN_OR_RETURN(std::vector<double> weights, StatedWeights(classes, task, options, runtime));
    if (options.balanced) EqualizeWeights(classes.counts, weights);
    return weights;
  }
  const table::Classes labels = {.names = examples.label_sets.names,
                                 .counts = examples.CountLabels()};
  ASSIGN_OR_RETURN(const std::vector<double> stated, StatedWeights(labels, task, options, runtime));
  std::vector<double> weights;
  for (int label = 0; label < labels.size(); ++label) {
    const std::array counts = {labels.counts[label], examples.rows.size() - labels.counts[label]};
    std::array own = {stated[label], 1.0};
    if (options.balanced) EqualizeWeights(counts, own);
    weights.insert(weights.end(), own.begin(), own.end());
  }
  return weights;
}

}  // namespace ballast::model
