#pragma once

#include <string>

#include "absl/container/flat_hash_set.h"
#include "arrow/type_fwd.h"

namespace ballast::io {

// What pandas says of a table that it wrote, by column name.
struct PandasColumns {
  // Empty where the schema's metadata has no such account, or one that cannot be read.
  static PandasColumns Of(const arrow::Schema& schema);

  absl::flat_hash_set<std::string> index;
  absl::flat_hash_set<std::string> categorical;
};

// Returns whether the column's integers count the days, months or other periods of a pandas Period.
bool HoldsPandasPeriods(const arrow::Field& field);
// The frequency of such a column, such as "M" or "W-SUN". Empty if it is not stated.
std::string PandasFrequency(const arrow::Field& field);

}  // namespace ballast::io
