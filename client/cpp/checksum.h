#pragma once

#include <string_view>

#include "ballast/v1/data.pb.h"
#include "base/checksum.h"

namespace ballast::client {

// Extends a trailer to cover one more chunk.
inline void AddChunk(std::string_view chunk, v1::Trailer& trailer) {
  trailer.set_crc32c(ExtendCrc32c(trailer.crc32c(), chunk));
  trailer.set_bytes(trailer.bytes() + chunk.size());
}

}  // namespace ballast::client
