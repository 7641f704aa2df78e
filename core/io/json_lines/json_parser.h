#pragma once

#include <memory>

#include "core/io/text/parser.h"

namespace ballast::io {

// Parses lines that are each one JSON object, with Arrow. The columns are the keys of all rows, in
// the order in which they first occur. A column is bool, int64, float64, utf8, a list or a struct,
// as all of its values together need. A missing key is null.
std::unique_ptr<TextParser> MakeJsonParser();

}  // namespace ballast::io
