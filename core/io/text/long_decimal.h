// Numbers of up to sixteen bytes, which is how programs write float32. Like ShortDecimal, these are
// read with no loop over their digits.

#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>
#include <string_view>

#include "core/io/text/swar.h"

namespace ballast::io {

// An optional minus, up to fifteen digits, and an optional point among or after them.
class LongDecimal {
 public:
  // Returns nothing for any other text, and for text that fits in one word.
  [[gnu::always_inline]] static std::optional<double> Read(std::string_view text) {
    if (text.size() <= kWordBytes || text.size() > kLaneBytes) return std::nullopt;
    static constexpr double kPowers[] = {1,   1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                         1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    // The text stands at the end of a lane of two words.
    const char* bytes = text.data();
    const uint64_t first = LoadWord(bytes) << 8 * (kLaneBytes - text.size());
    const uint64_t second = LoadWord(bytes + text.size() - kWordBytes);
    const int minus = text.front() == '-' ? 1 : 0;
    const int size = static_cast<int>(text.size()) - minus;
    const int start = kLaneBytes - size;
    const uint32_t others = NonDigitsInLane(first, second) >> start;
    const int whole = std::countr_zero(others | 1U << size);
    if (whole == 0 || whole == kLaneBytes || (others & (others - 1)) != 0) return std::nullopt;
    const int points = others != 0 ? 1 : 0;
    if (points * (bytes[static_cast<ptrdiff_t>(points) * (minus + whole)] ^ '.') != 0)
      return std::nullopt;

    // The digits before the point move up to close its gap.
    const auto digits_of = [&](uint64_t word, uint64_t moved, int at) {
      const uint64_t stays = BytesFrom(points * (start + whole + 1) - at);
      return JoinDigits(((word & stays) | (moved & ~stays)) & BytesFrom(start + points - at));
    };
    const int64_t digits = int64_t{digits_of(first, first << 8, 0)} * 100'000'000 +
                           digits_of(second, second << 8 | first >> 56, kWordBytes);
    // The digits and their power of ten are exact as floats, so one division rounds correctly.
    const auto bits = std::bit_cast<uint64_t>(digits / kPowers[size - whole - points]);
    return std::bit_cast<double>(bits | static_cast<uint64_t>(minus) << 63);
  }

 private:
  // A mask of the bytes of a word from position `first` on, which is from -8 to 16.
  static uint64_t BytesFrom(int first) {
    static constexpr uint64_t kMasks[] = {0, 0, ~uint64_t{0}, ~uint64_t{0}};
    return LoadWord(reinterpret_cast<const char*>(kMasks) + kLaneBytes - first);
  }
};

// The number of decimals of text like -12.5 that is longer than a word. It is 0 for any text that
// IsPlainFraction refuses, for one with an exponent, and for one that ends in two zeros.
[[gnu::always_inline]] inline int DecimalsOfLongFraction(std::string_view text) {
  constexpr size_t kMaxBytes = 40;
  if (text.size() <= kWordBytes || text.size() > kMaxBytes) return 0;
  const int size = static_cast<int>(text.size());
  const int minus = text.front() == '-' ? 1 : 0;
  const char* bytes = text.data();
  const uint64_t others = size > kLaneBytes
                              ? BytesOutside(bytes, size, '0', 10) >> minus
                              : NonDigitsInLane(LoadWord(bytes) << 8 * (kLaneBytes - size),
                                                LoadWord(bytes + size - kWordBytes)) >>
                                    (kLaneBytes - size + minus);
  if (others == 0 || (others & (others - 1)) != 0) return 0;
  const int whole = std::countr_zero(others);
  const bool has_leading_zero = whole * static_cast<int>(text[minus] == '0') > 1;
  if (whole == 0 || has_leading_zero || text[minus + whole] != '.') return 0;
  // The point is below '0' too.
  return std::max(text[size - 1], text[size - 2]) > '0' ? size - minus - whole - 1 : 0;
}

}  // namespace ballast::io
