// Eight bytes of text at a time. A loop over single bytes would mispredict where each cell ends.

#pragma once

#include <bit>
#include <cstdint>
#include <cstring>

namespace ballast::io {

static_assert(std::endian::native == std::endian::little);

inline constexpr int kWordBytes = sizeof(uint64_t);
inline constexpr uint64_t kEachByte = 0x0101010101010101;

inline uint64_t LoadWord(const char* at) {
  uint64_t word = 0;
  std::memcpy(&word, at, sizeof(word));
  return word;
}

// Bit i is set unless byte i is among the `count` characters from `first`, which is a multiple of a
// power of two that is at least `count`.
inline uint32_t BytesOutside(uint64_t word, char first, int count) {
  word ^= static_cast<uint8_t>(first) * kEachByte;
  const uint64_t high = ((word & 0x7f * kEachByte) + (0x80 - count) * kEachByte) | word;
  return ((high >> 7) & kEachByte) * 0x0102040810204080 >> 56;
}

// The same for each of up to 64 bytes at `at`. At least a word's bytes must end where they do.
inline uint64_t BytesOutside(const char* at, int size, char first, int count) {
  uint64_t bits = 0;
  for (int done = 0; done + kWordBytes < size; done += kWordBytes) {
    bits |= uint64_t{BytesOutside(LoadWord(at + done), first, count)} << done;
  }
  const uint64_t last = BytesOutside(LoadWord(at + size - kWordBytes), first, count);
  return size < kWordBytes ? last >> (kWordBytes - size) : bits | last << (size - kWordBytes);
}

}  // namespace ballast::io
