// Eight bytes of text at a time. A loop over single bytes would mispredict where each cell ends.

#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace ballast::io {

static_assert(std::endian::native == std::endian::little);

inline constexpr int kWordBytes = sizeof(uint64_t);
inline constexpr uint64_t kEachByte = 0x0101010101010101;

inline uint64_t LoadWord(const char* at) {
  uint64_t word = 0;
  std::memcpy(&word, at, sizeof(word));
  return word;
}

// Text of one to eight bytes, with zeros above it.
inline uint64_t LoadShort(std::string_view text) {
  const size_t size = text.size();
  const auto load = [&](size_t at, auto bytes) {
    std::memcpy(&bytes, &text[at], sizeof(bytes));
    return uint64_t{bytes} << 8 * at;
  };
  if (size >= sizeof(uint32_t))
    return load(0, uint32_t{}) | load(size - sizeof(uint32_t), uint32_t{});
  return load(0, uint8_t{}) | load(size / 2, uint8_t{}) | load(size - 1, uint8_t{});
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

// The number that eight digits spell, of which only the low four bits count. It adds up
// neighbouring digits, pairs and fours.
inline int32_t JoinDigits(uint64_t word) {
  word &= 0x0f * kEachByte;
  word = (10 * word + (word >> 8)) & 0x00ff00ff00ff00ff;
  word = (100 * word + (word >> 16)) & 0x0000ffff0000ffff;
  return static_cast<int32_t>(10'000 * word + (word >> 32));
}

inline constexpr int kLaneBytes = 2 * kWordBytes;

// Bit i is set unless byte i of the lane that these two words make is a digit.
inline uint32_t NonDigitsInLane(uint64_t first, uint64_t second) {
#ifdef __SSE2__
  const __m128i bytes = _mm_set_epi64x(static_cast<int64_t>(second), static_cast<int64_t>(first));
  return _mm_movemask_epi8(_mm_or_si128(_mm_cmplt_epi8(bytes, _mm_set1_epi8('0')),
                                        _mm_cmpgt_epi8(bytes, _mm_set1_epi8('9'))));
#else
  return BytesOutside(first, '0', 10) | BytesOutside(second, '0', 10) << kWordBytes;
#endif
}

// Bit i is set if byte i of the up to 64 at `at` is `c`. At least a lane's bytes must end where
// they do.
inline uint64_t BytesEqual(const char* at, int size, char c) {
  const auto in_lane = [c](const char* lane) -> uint64_t {
#ifdef __SSE2__
    const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(lane));
    return _mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(c)));
#else
    return static_cast<uint16_t>(~BytesOutside(lane, kLaneBytes, c, 1));
#endif
  };
  uint64_t bits = 0;
  for (int done = 0; done + kLaneBytes < size; done += kLaneBytes)
    bits |= in_lane(at + done) << done;
  const uint64_t last = in_lane(at + size - kLaneBytes);
  return size < kLaneBytes ? last >> (kLaneBytes - size) : bits | last << (size - kLaneBytes);
}

}  // namespace ballast::io
