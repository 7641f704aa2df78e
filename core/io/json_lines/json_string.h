#pragma once

#include <string>
#include <string_view>

namespace ballast::io {

// The text as a JSON string, with its quotes. A byte that is not UTF-8 becomes U+FFFD.
std::string JsonString(std::string_view text);

}  // namespace ballast::io
