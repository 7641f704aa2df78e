#pragma once

#include <string>
#include <string_view>

#include "core/io/text/records.h"

namespace ballast::io {

// Whole records of delimited text, with an apostrophe before each cell that a spreadsheet would
// run: one that starts with =, +, - or @, even after white space, and is no number. All other bytes
// stay.
std::string DefuseFormulas(std::string_view text, const Syntax& syntax);

}  // namespace ballast::io
