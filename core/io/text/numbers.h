#pragma once

#include <charconv>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <string_view>

namespace ballast::io {

struct Number {
  enum class Kind {
    kInteger,
    kLongInteger,  // Digits alone, but too many for int64.
    kReal,         // Has a decimal mark or an exponent, or is not finite.
  };

  Kind kind = Kind::kReal;
  double value = 0;
  int64_t integer = 0;  // Of a kInteger.
};

// Returns whether from_chars takes all of `text`.
template <typename T>
bool ParseAll(std::string_view text, T& value) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size();
}

// What from_chars does, but quicker for a number like -12.5. That has so few digits that they and
// their power of ten are exact as floats, so one division rounds correctly.
inline std::from_chars_result ReadReal(const char* begin, const char* end, double& value) {
  static constexpr double kPowers[] = {1,   1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                       1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
  static constexpr double kSigns[] = {1, -1};
  const int minus = begin < end && *begin == '-' ? 1 : 0;
  const char* at = begin + minus;
  uint64_t digits = 0;
  const auto take_digits = [&] {
    const char* const first = at;
    for (; at < end && *at >= '0' && *at <= '9'; ++at) digits = 10 * digits + (*at - '0');
    return at - first;
  };
  const ptrdiff_t whole = take_digits();
  ptrdiff_t decimals = 0;
  if (at < end && *at == '.') {
    ++at;
    decimals = take_digits();
  }
  if (whole == 0 || whole + decimals >= std::ssize(kPowers) ||
      (at < end && (*at == 'e' || *at == 'E'))) {
    return std::from_chars(begin, end, value);
  }
  value = kSigns[minus] * static_cast<int64_t>(digits) / kPowers[decimals];
  return {at, std::errc()};
}

// Returns whether ReadReal takes all of `text`.
inline bool ParseAll(std::string_view text, double& value) {
  const auto [end, error] = ReadReal(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size();
}

// A number as programs write it: a sign, digits, a decimal point, an exponent; or inf or nan. What
// is too large becomes infinite, and what is too small zero.
std::optional<Number> ParsePlainNumber(std::string_view text);

// A number as people write it, with `decimal` ('.' or ',') for its decimal mark. It may also have
// a typographic minus; without an exponent, thousands grouped by the other mark, spaces or
// apostrophes; and, if it has a decimal mark, a minus after it or brackets around it.
std::optional<Number> ParseNumber(std::string_view text, char decimal);

// The length of the dash at the start of `text`, if it has one. After a decimal mark, as in the
// price `12,-`, that stands for no cents.
size_t DashForCents(std::string_view text);

// Returns whether the text is like -12.5 or 1.25e-07, and no whole number. Far quicker than parsing
// it, and false for some unusual spellings of such numbers.
bool IsPlainFraction(std::string_view text);

// Returns whether the text starts like "007".
inline bool HasLeadingZero(std::string_view text) {
  return text.size() > 1 && text[0] == '0' && text[1] >= '0' && text[1] <= '9';
}

// A date, a time of day or both, in one of the usual orders.
bool LooksLikeDate(std::string_view text);

}  // namespace ballast::io
