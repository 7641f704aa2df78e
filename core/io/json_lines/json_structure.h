// Follows the brackets of JSON, which is all that is needed to find its rows. Arrow parses them.

#pragma once

#include <memory>
#include <string_view>

#include "absl/status/status.h"
#include "arrow/io/type_fwd.h"

namespace ballast::io {

// Returns InvalidArgument unless the brackets of `line` make it exactly one object, and OutOfRange
// if they nest more deeply than kMaxNesting allows.
absl::Status CheckIsOneObject(std::string_view line);

// Turns text that holds one array into a line for each of the array's elements. Reading fails if
// the array is not closed, or if anything follows it.
std::shared_ptr<arrow::io::InputStream> ArrayAsLines(std::shared_ptr<arrow::io::InputStream> text);

}  // namespace ballast::io
