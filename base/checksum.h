#pragma once

#include <cstdint>
#include <string_view>

namespace ballast {

// The CRC32C of some bytes, whose own is `crc`, followed by `more`. That of no bytes is 0. Unlike
// Abseil's, it uses the processor's instruction in a build that may not assume one.
uint32_t ExtendCrc32c(uint32_t crc, std::string_view more);

}  // namespace ballast
