#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

#include "core/io/sink.h"

namespace ballast::io {

// What a text header must know of a column before any row is written.
struct ColumnExtent {
  // A vector becomes the columns with these indices. Sparse ones that never use 0 start at 1.
  int64_t first_index = 0;
  int64_t end_index = 0;
  // The range of the finite numbers.
  double low = 0;
  double high = 0;
  // The values of text, booleans or the label, as text, unless there are too many.
  std::optional<std::set<std::string>> values;
};

// One for each column of the output. Scans the source, if there is one: its vector columns, and if
// `with_values` all others too.
absl::StatusOr<std::vector<ColumnExtent>> Summarize(const SinkOptions& options, bool with_values);

}  // namespace ballast::io
