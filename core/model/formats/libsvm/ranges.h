// The file of ranges that `svm-scale` saves and restores.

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

// Where `value` goes when `from` is mapped linearly onto `to`. The ends map exactly.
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
  std::vector<Feature> features;  // By ascending index. Any other feature is dropped.
};

// Takes any bytes. InvalidArgument, which names the line, unless they are such a file.
absl::StatusOr<Ranges> ParseRanges(std::string_view bytes);

std::string SerializeRanges(const Ranges& ranges);

// Ranges that scale rows, with the indices of SerializeLibsvmModel, as the model does. OutOfRange
// if it has too many features to list.
absl::StatusOr<Ranges> RangesOf(const Model& model);

}  // namespace ballast::model
