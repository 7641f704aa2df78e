#include "base/checksum.h"

#include "crc32c/crc32c.h"

namespace ballast {

uint32_t ExtendCrc32c(uint32_t crc, std::string_view more) {
  return crc32c::Extend(crc, reinterpret_cast<const uint8_t*>(more.data()), more.size());
}

}  // namespace ballast
