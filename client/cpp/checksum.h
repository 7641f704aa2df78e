#pragma once

#include <cstdint>
#include <string_view>

#include "absl/crc/crc32c.h"

#include "ballast/v1/data.pb.h"

namespace ballast::client {

// Extends a trailer to cover one more chunk.
inline void AddChunk(std::string_view chunk, v1::Trailer& trailer) {
  const absl::crc32c_t crc = absl::ExtendCrc32c(absl::crc32c_t{trailer.crc32c()}, chunk);
  trailer.set_crc32c(static_cast<uint32_t>(crc));
  trailer.set_bytes(trailer.bytes() + chunk.size());
}

}  // namespace ballast::client
