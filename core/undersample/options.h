// These are the options of undersampling. docs/reference/undersampling.md defines each method.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"

#include "core/resample/options.h"
#include "core/table/columns.h"

namespace ballast::undersample {

enum class Method { kRandom, kNearMiss, kTomek, kEnn };

// Returns the name that users write: "random", "nearmiss", "tomek" or "enn".
std::string_view MethodName(Method method);

// Returns whether the method brings classes to given sizes. The others remove rows that overlap.
constexpr bool TakesSizes(Method method) {
  return method == Method::kRandom || method == Method::kNearMiss;
}

// Columns are given by name or by 1-based position. An option that the method does not use must be
// left at its default.
struct Options {
  std::string label;  // If empty, table::ChooseLabel picks one.
  Method method = Method::kRandom;

  // At most one of these two is set. With neither, the ratio is 1.
  std::optional<double> ratio;  // The smallest class's size over each larger class's final size.
  std::vector<resample::TargetSize> counts;

  int k = 3;  // For kNearMiss and kEnn.
  uint64_t seed = 0;
  resample::Ties ties = resample::Ties::kFair;

  int variant = 1;  // Of kNearMiss, from 1 to 3.
  int m = 3;        // In variant 3, each row of the smallest class names this many candidates.

  bool by_mode = false;  // kEnn keeps a row if its class is the commonest among its neighbours.
  // kTomek and kEnn remove rows of these classes. If it is empty, they spare only the smallest.
  std::vector<std::string> classes;
  bool allow_empty_class = false;

  table::RoleOptions roles;  // Its `weight` is not used.
  std::optional<table::Scaling> scale;
  resample::Missing missing = resample::Missing::kImpute;

  // With this, the output has only the numbers of the rows that are kept. They are the integers of
  // the column `row_number`, or else the rows' positions.
  bool row_numbers_only = false;
  std::string row_number;
};

// Returns the options with which the code that oversampling shares reads and measures the rows.
resample::Options SharedOptions(const Options& options);

// Returns InvalidArgument if the options are wrong whatever the table holds.
absl::Status Validate(const Options& options);

}  // namespace ballast::undersample
