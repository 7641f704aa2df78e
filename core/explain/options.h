#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"

#include "base/request_fields.h"

namespace ballast::explain {

// The measure of importance that needs no label: the mean size of the change in a row's score.
inline constexpr char kScoreChange[] = "score_change";

// explain.proto describes these.
struct Options {
  std::string target;
  std::string metric;
  int32_t repeats = 5;
  int64_t sample_rows = 20'000;
  uint64_t seed = 0;
  bool null_for_bad_rows = false;

  bool contributions = true;  // If false, no table of rows is made.
  std::vector<std::string> keep;
  std::optional<int64_t> top;
  int32_t reasons = 3;
  std::optional<int32_t> permutations;

  // If true, the contributions of a few rows are returned for drawing, even without a table.
  bool examples = false;
  RequestFields fields;  // The options that are read where they are used.
};

// Returns InvalidArgument for options that are wrong whatever the model is.
absl::Status Validate(const Options& options);

}  // namespace ballast::explain
