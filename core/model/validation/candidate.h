// These are the settings that one cross-validation can compare.

#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

#include "core/model/train/options.h"

namespace ballast::model {

// A remedy is a way to correct imbalance.
struct Remedy {
  // Returns the remedy for "none", "weights", a method's name, or two methods as in "smote+tomek".
  // Random undersampling is called "undersample", since "random" is a method of oversampling.
  static absl::StatusOr<Remedy> Named(std::string_view name);
  // Returns the remedy that the options apply.
  static Remedy Of(const BalanceOptions& options);
  std::string name() const;
  bool operator==(const Remedy&) const = default;

  bool weights = false;
  std::optional<std::string> method;  // This is the method of oversampling.
  std::optional<undersample::Method> undersampler;
};

// Describes one setting to try. If a number is unset, the candidate keeps the value in the options
// that all candidates share.
struct Candidate {
  bool operator==(const Candidate&) const = default;

  std::optional<double> c;
  std::optional<double> gamma;
  Remedy remedy;
  bool linear = false;  // This says whether the linear kernel takes the place of the shared one.
};

// Returns the options that apply that remedy. Only the ratios and k are taken from the shared
// resampling.
BalanceOptions WithRemedy(BalanceOptions shared, const Remedy& remedy);

// Returns the options that train that candidate.
TrainOptions TrainOptionsOf(TrainOptions shared, const Candidate& candidate);

}  // namespace ballast::model
