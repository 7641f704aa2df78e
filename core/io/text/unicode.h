// Comparing text as people do, through utf8proc. Bytes that are not UTF-8 are left as they are.

#pragma once

#include <string>
#include <string_view>

namespace ballast::io {

// The text in Unicode's form NFKC, without padding.
std::string Normalized(std::string_view text);

// The same, with its letter case folded. Two names or values are one if these are equal.
std::string Folded(std::string_view text);

// Returns whether the text is a single character of Unicode's category of currency symbols.
bool IsCurrencySymbol(std::string_view text);

}  // namespace ballast::io
