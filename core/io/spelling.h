#pragma once

#include <optional>
#include <string>

#include "core/io/source.h"

namespace ballast::io {

// How a text source spells a number in a column, such as "+1" or "1.10". Nothing if it has no
// record of that, as for large numbers.
std::optional<std::string> SpellingOf(const Source& source, int column, double number);

// Fails if a text source leaves the classes of a label in doubt: if it writes one fraction in two
// ways, as 1.1 and 1.10, or has NA among codes such as EU. A source of exact text always passes.
absl::Status CheckLabelSpellings(const Source& source, int column);

}  // namespace ballast::io
