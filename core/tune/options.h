// What a user can ask of tuning. docs/reference/tune.md describes the defaults.

#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"

#include "core/model/train/options.h"
#include "core/model/validation/candidate.h"

namespace ballast::tune {

inline constexpr int kMaxCandidates = 1000;
inline constexpr int kMaxFolds = 1000;  // Of all repeats together.

using model::Candidate;
using model::Remedy;

// A list or a name that is left empty gets a default, which may depend on the table.
struct Options {
  // What the candidates share. Its resampling gives only the ratios and k.
  model::TrainOptions train;
  std::vector<double> c;
  std::vector<double> gamma;
  std::vector<Remedy> remedies;
  int folds = 5;
  int repeats = 1;
  std::string metric;
  std::string threshold;  // See evaluate::ThresholdPurpose.
};

inline bool TakesC(const Options& options) { return options.train.task.type != svm::Type::kNuSvc; }
inline bool TakesGamma(const Options& options) {
  return options.train.task.kernel != svm::KernelKind::kLinear;
}

// InvalidArgument if the options are wrong whatever the table.
absl::Status Validate(const Options& options);

}  // namespace ballast::tune
