// Users' names and values inside errors and warnings.

#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace ballast::table {

// The text in double quotes, with control characters escaped, and cut short if it is long.
std::string Quoted(std::string_view text);

// Each name Quoted, and only the first few if there are many.
std::string ListOf(std::span<const std::string> names);

// "1 row", "2 rows".
std::string Count(int64_t count, std::string_view noun);

}  // namespace ballast::table
