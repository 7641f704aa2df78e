// Numbers as people are shown them.

#pragma once

#include <cstdint>
#include <string>

namespace ballast {

// "1,234,567".
std::string FormatCount(int64_t count);

// A measure of a model: to three places, or to four digits where that shows more.
std::string FormatMeasure(double value);

}  // namespace ballast
