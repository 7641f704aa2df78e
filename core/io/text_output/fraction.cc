// A float is m / 2^s, and every number within half of 1 / 2^s reads back as it. Let k be the fewest
// decimals for which that interval is wider than 10^-k. In units of 10^-k it is then between 1 and
// 10 wide, so it holds the integer nearest to the float, and at most one multiple of ten. That
// multiple is the shortest text if there is one, and otherwise the nearest integer is. The ends of
// the interval are never integers, because k is at most s.

#include "core/io/text_output/fraction.h"

#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

#include "core/io/text/swar.h"

namespace ballast::io {
namespace {

// Below this, an exponent may be shorter. From it on, s is at most 62 and k at most 19.
constexpr double kLeast = 0.001;
constexpr int kMostDecimals = 19;
constexpr int kMostWholeDigits = 16;

constexpr std::array<uint64_t, kMostDecimals + 1> kPowers = [] {
  std::array<uint64_t, kMostDecimals + 1> powers = {1};
  for (int i = 1; i <= kMostDecimals; ++i) powers[i] = 10 * powers[i - 1];
  return powers;
}();

// The eight digits of a number, one in each byte. It is halved into fours, pairs and single digits.
uint64_t SpreadDigits(uint32_t number) {
  uint64_t word = number / 10'000 | uint64_t{number % 10'000} << 32;
  const uint64_t hundreds = word * 10'486 >> 20 & 0x0000007f0000007f;
  word = hundreds | (word - 100 * hundreds) << 16;
  const uint64_t tens = word * 103 >> 10 & 0x000f000f000f000f;
  return tens | (word - 10 * tens) << 8;
}

// Writes the nineteen digits of a number above 0, and returns the end of the last that is not 0.
char* WriteDecimals(uint64_t decimals, char* out) {
  const uint64_t sixteen = decimals / 1000;
  int length = 0;
  int at = 0;
  for (const uint64_t eight :
       {sixteen / 100'000'000, sixteen % 100'000'000, decimals % 1000 * 100'000}) {
    const uint64_t digits = SpreadDigits(eight);
    const uint64_t text = digits | '0' * kEachByte;
    std::memcpy(out + at, &text, kWordBytes);
    at += kWordBytes;
    const int end = at - std::countl_zero(digits | 1) / 8;
    length = digits != 0 ? end : length;
  }
  return out + length;
}

template <typename T>
char* Write(T value, char* out) {
  using Bits = std::conditional_t<std::is_same_v<T, double>, uint64_t, uint32_t>;
  constexpr int kStoredBits = std::numeric_limits<T>::digits - 1;
  constexpr int kBias = std::numeric_limits<T>::max_exponent - 1;
  constexpr uint64_t kHiddenBit = uint64_t{1} << kStoredBits;
  const T size = std::abs(value);
  if (!(size >= kLeast && size < kHiddenBit)) return nullptr;
  const auto bits = std::bit_cast<Bits>(size);
  const uint64_t m = bits % kHiddenBit + kHiddenBit;
  const int s = (kBias + kStoredBits - static_cast<int>(bits >> kStoredBits)) % 64;
  const uint64_t unit = uint64_t{1} << s;
  // The float below a power of two is nearer than the one above it.
  if (m == kHiddenBit || (m & (unit - 1)) == 0) return nullptr;

  const int k = (s * 1233 >> 12) + 1;  // The factor is log10(2).
  // The whole part is never rounded, so only the rest is scaled.
  const __uint128_t scaled = __uint128_t{m & (unit - 1)} * kPowers[k];
  const auto units = [s](__uint128_t number) { return static_cast<uint64_t>(number >> (s & 63)); };
  const uint64_t tens = units(scaled + kPowers[k] / 2) / 10 * 10;
  const uint64_t nearest = units(scaled + unit / 2 - 1 + units(scaled) % 2);  // Ties go to even.
  const uint64_t decimals = tens > units(scaled - kPowers[k] / 2) ? tens : nearest;

  *out = '-';
  out += value < 0 ? 1 : 0;
  if (const uint64_t whole = m >> s; whole < 10) {
    *out++ = static_cast<char>('0' + whole);
  } else {
    out = std::to_chars(out, out + kMostWholeDigits, whole).ptr;
  }
  *out++ = '.';
  return WriteDecimals(decimals * kPowers[kMostDecimals - k], out);
}

}  // namespace

char* WriteFraction(double value, char* out) { return Write(value, out); }
char* WriteFraction(float value, char* out) { return Write(value, out); }

}  // namespace ballast::io
