// From a table to the best model that cross-validation finds. docs/reference/tune.md has the
// method.

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

#include "core/io/source.h"
#include "core/model/predict/evaluate.h"
#include "core/model/train/train.h"
#include "core/runtime/runtime.h"
#include "core/tune/metrics.h"
#include "core/tune/options.h"
#include "core/tune/scoreboard.h"

namespace ballast::tune {

struct Result {
  Metric metric;
  std::vector<CandidateResult> ranking;  // The first is the winner, and has a score for the metric.
  std::vector<Remedy> remedies;          // Those that were compared.
  int folds = 0;                         // Of each repeat.
  model::FoldGroups fold_groups;
  // Of two classes: the positive one's score from which the model predicts it.
  std::optional<double> threshold;
  std::vector<double> label_thresholds;  // A multi-label model has the same for each label.
  std::string threshold_purpose;         // This is as in model::Threshold.
  model::Evaluation validation;          // Of the winner's held-out rows, at that threshold.
  // The winner on all rows. Its decision values are already shifted by the threshold.
  model::TrainResult trained;
};

// "smote, C = 4, gamma = 0.25".
std::string Describe(const Candidate& candidate);

// Holds the whole source in memory, and reads it once more to train the winner. Warns of the folds
// and the candidates that it works around, and fails only if none is left.
absl::StatusOr<Result> Tune(const io::Source& source, const Options& options, Runtime& runtime);

}  // namespace ballast::tune
