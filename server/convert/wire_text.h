#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace ballast::server {

// gRPC drops a status whose text, once escaped to up to three times its size, exceeds 8 KB.
inline constexpr size_t kMaxWireTextBytes = 2000;

// Text that may have come from a file, made fit to send. A message that holds invalid UTF-8 cannot
// be parsed, so such bytes are spelled out as in \xE9. Long text loses its middle, since an error
// starts with its cause and ends with its remedy.
std::string WireText(std::string_view text);

}  // namespace ballast::server
