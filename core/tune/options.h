// What a user can ask of tuning. docs/tune.md describes the defaults.

#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

#include "core/model/train.h"

namespace ballast::tune {

inline constexpr int kMaxCandidates = 1000;
inline constexpr int kMaxFolds = 1000;  // Of all repeats together.

// What is done about imbalance.
struct Remedy {
  // From "none", "weights" or a method's name.
  static absl::StatusOr<Remedy> Named(std::string_view name);
  std::string_view name() const;
  bool operator==(const Remedy&) const = default;

  bool weights = false;
  std::optional<oversample::Method> method;
};

// A list or a name that is left empty gets a default, which may depend on the table.
struct Options {
  // What the candidates share. Its oversampling gives only the ratio and k.
  model::TrainOptions train;
  std::vector<double> c;
  std::vector<double> gamma;
  std::vector<Remedy> remedies;
  int folds = 5;
  int repeats = 1;
  std::string group;  // A column whose values stay in one fold. Empty for none.
  std::string metric;
  std::string positive;  // As in model::EvaluateOptions.
};

// One point of the grid. A number is unset where the machine has no use for it.
struct Candidate {
  std::optional<double> c;
  std::optional<double> gamma;
  Remedy remedy;
};

inline bool TakesC(const Options& options) { return options.train.type != svm::Type::kNuSvc; }
inline bool TakesGamma(const Options& options) {
  return options.train.kernel != svm::KernelKind::kLinear;
}

// What trains that candidate.
model::TrainOptions TrainOptionsOf(const Options& options, const Candidate& candidate);

// InvalidArgument if the options are wrong whatever the table.
absl::Status Validate(const Options& options);

}  // namespace ballast::tune
