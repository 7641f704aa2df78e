// These functions format a user's names and values for errors and warnings.

#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace ballast::table {

// Returns a list of the names in quotes. If there are many, it shows only the first few.
std::string ListOf(std::span<const std::string> names);

// Returns text such as "1 row" or "2 rows".
std::string Count(int64_t count, std::string_view noun);

}  // namespace ballast::table
