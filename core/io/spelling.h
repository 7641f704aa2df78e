#pragma once

#include <optional>
#include <string>

#include "core/io/source.h"

namespace ballast::io {

// How a text source spells a number in a column, such as "+1" or "1.10". Nothing if it has no
// record of that, as for large numbers.
std::optional<std::string> SpellingOf(const Source& source, int column, double number);

// A warning if a text source writes one of the labels in a column in two ways, as 1.1 and 1.10.
std::optional<std::string> SynonymWarning(const Source& source, int column);

}  // namespace ballast::io
