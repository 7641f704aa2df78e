// Follows the brackets of JSON, which is all that is needed to find its rows. Arrow parses them.

#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "arrow/io/type_fwd.h"

namespace ballast::io {

// Counts the keys of the object that `line` holds. Returns InvalidArgument unless its brackets make
// it exactly one object, or if a key holds an integer that cannot be read exactly. Returns
// OutOfRange if the brackets nest more deeply than kMaxNesting allows.
absl::StatusOr<int64_t> CountKeys(std::string_view line);

// Adds the keys in `line`, at any depth, to `keys`.
void CollectKeys(std::string_view line, absl::flat_hash_set<std::string_view>& keys);

// Turns text that holds one array into a line for each of the array's elements. Reading fails if
// the array is not closed, or if anything follows it.
std::shared_ptr<arrow::io::InputStream> ArrayAsLines(std::shared_ptr<arrow::io::InputStream> text);

// Does the same for objects that follow one another, each indented over several lines.
std::shared_ptr<arrow::io::InputStream> ObjectsAsLines(
    std::shared_ptr<arrow::io::InputStream> text);

}  // namespace ballast::io
