// The settings that one cross-validation can compare.

#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

#include "core/model/train/options.h"

namespace ballast::model {

// What is done about imbalance.
struct Remedy {
  // From "none", "weights" or a method's name.
  static absl::StatusOr<Remedy> Named(std::string_view name);
  // The result is valid for as long as this remedy is.
  std::string_view name() const;
  bool operator==(const Remedy&) const = default;

  bool weights = false;
  std::optional<std::string> method;
};

// A number is unset where the candidate keeps that of the options which all candidates share.
struct Candidate {
  std::optional<double> c;
  std::optional<double> gamma;
  Remedy remedy;
};

// What trains that candidate. The shared oversampling gives only the ratio and k.
TrainOptions TrainOptionsOf(TrainOptions shared, const Candidate& candidate);

}  // namespace ballast::model
