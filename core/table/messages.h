// Users' names and values inside errors and warnings.

#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace ballast::table {

// Each name Quoted, and only the first few if there are many.
std::string ListOf(std::span<const std::string> names);

// "1 row", "2 rows".
std::string Count(int64_t count, std::string_view noun);

}  // namespace ballast::table
