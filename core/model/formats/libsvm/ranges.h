// These functions read and write the file of ranges that `svm-scale` saves and restores.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

#include "core/model/model.h"

namespace ballast::model {

struct Range {
  double lower = 0;
  double upper = 0;
};

// Returns where `value` goes when `from` is mapped linearly onto `to`. The ends map exactly.
double Rescale(double value, const Range& from, const Range& to);

struct Ranges {
  struct Labels {
    Range to;
    Range from;
  };
  struct Feature {
    int32_t index = 0;
    Range from;
  };

  std::optional<Labels> labels;
  Range to;
  // These are in ascending order of index. Any other feature is dropped.
  std::vector<Feature> features;
};

// Accepts any bytes. It returns InvalidArgument, which names the line, unless they are a file of
// ranges.
absl::StatusOr<Ranges> ParseRanges(std::string_view bytes);

std::string SerializeRanges(const Ranges& ranges);

// Returns the ranges that scale rows as the model does, with the indices of SerializeLibsvmModel.
// It returns OutOfRange if the model has too many features to list.
absl::StatusOr<Ranges> RangesOf(const Model& model);

}  // namespace ballast::model
