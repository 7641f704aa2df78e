#pragma once

#include <optional>
#include <string>

#include "core/io/source.h"

namespace ballast::io {

// How a text source spells a whole number in a column, such as "+1". Nothing if it has no record of
// that, as for large numbers.
std::optional<std::string> SpellingOf(const Source& source, int column, double number);

}  // namespace ballast::io
