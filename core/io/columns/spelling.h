#pragma once

#include <optional>
#include <string>

#include "core/io/expected_table.h"
#include "core/io/source.h"

namespace ballast::io {

// How a text source spells a number in a column, such as "+1" or "1.10". Nothing if it has no
// record of that, as for large numbers.
std::optional<std::string> SpellingOf(const Source& source, int column, double number);

// How a text source writes a column that it reads as numbers. Null for any other column.
const AmountStyle* AmountStyleOf(const Source& source, int column);

// How the source was read, with the notations of the columns that it reads as numbers.
ReadRecord RecordOf(const Source& source);

// Fails if a text source leaves the classes of a label in doubt: if it writes one fraction in two
// ways, as 1.1 and 1.10, or has NA among codes such as EU. A source of exact text always passes.
absl::Status CheckLabelSpellings(const Source& source, int column);

}  // namespace ballast::io
