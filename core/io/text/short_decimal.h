// Most cells of a table are short numbers. These are read within one word, with no loop over their
// digits, whose end the processor would mispredict.

#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <string_view>

#include "core/io/text/swar.h"

namespace ballast::io {

// Up to eight bytes: an optional minus, digits, and an optional point among or after them.
struct ShortDecimal {
  // Nothing for any other text.
  [[gnu::always_inline]] static std::optional<ShortDecimal> Read(std::string_view text) {
    if (text.empty() || text.size() > kWordBytes) return std::nullopt;
    const uint64_t spelling = LoadShort(text);
    const int minus = static_cast<char>(spelling) == '-' ? 1 : 0;
    uint64_t word = spelling >> 8 * minus;
    const int size = static_cast<int>(text.size()) - minus;
    const uint32_t others = BytesOutside(word, '0', 10) & ((1U << size) - 1);
    const uint32_t points = ~BytesOutside(word, '.', 1) & others;
    const int whole = std::countr_zero(points | 1U << size);
    if (whole == 0 || others != points || (points & (points - 1)) != 0) return std::nullopt;
    const bool has_leading_zero = whole * static_cast<int>(static_cast<char>(word) == '0') > 1;

    // Closes the point's gap.
    const int count = size - (points != 0 ? 1 : 0);
    const uint64_t whole_bytes = ~uint64_t{0} >> 8 * (kWordBytes - whole);
    word = (word & whole_bytes) | (word >> 8 & ~whole_bytes);
    const int32_t digits = JoinDigits(word << 8 * (kWordBytes - count));
    return ShortDecimal{spelling, digits, count - whole, minus, points != 0, has_leading_zero};
  }

  // Of one without a point.
  int64_t integer() const { return int64_t{digits} * (1 - 2 * minus); }
  // The digits and their power of ten are exact as floats, so one division rounds correctly.
  double real() const {
    static constexpr double kPowers[] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6};
    const auto size = std::bit_cast<uint64_t>(digits / kPowers[decimals]);
    return std::bit_cast<double>(size | static_cast<uint64_t>(minus) << 63);
  }

  uint64_t spelling;  // The text, as from LoadShort.
  int32_t digits;
  int decimals;
  int minus;  // 0 or 1.
  bool has_point;
  bool has_leading_zero;  // As in 007.
};

}  // namespace ballast::io
