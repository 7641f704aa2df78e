// The quick ways to read and write numbers agree with the standard library.

#include <bit>
#include <charconv>
#include <cmath>
#include <optional>
#include <random>
#include <string>

#include "gtest/gtest.h"

#include "core/io/text/long_decimal.h"
#include "core/io/text/numbers.h"
#include "core/io/text_output/fraction.h"

namespace ballast::io {
namespace {

// Returns how many of the value and its two neighbours WriteFraction takes.
template <typename T>
int CheckWriting(T middle) {
  int written = 0;
  for (const T value : {std::nextafter(middle, T{0}), middle, std::nextafter(middle, 2 * middle)}) {
    char ours[kFractionBytes];
    char theirs[kFractionBytes];
    char* const end = WriteFraction(value, ours);
    if (end == nullptr) continue;
    ++written;
    EXPECT_EQ(std::string_view(ours, end),
              std::string_view(theirs, std::to_chars(theirs, std::end(theirs), value).ptr));
  }
  return written;
}

template <typename T>
void CheckWritingOfEveryKind() {
  constexpr int kRounds = 100'000;
  std::mt19937_64 random(1);
  int written = 0;
  for (int round = 0; round < kRounds && !testing::Test::HasFailure(); ++round) {
    const double sign = round % 2 == 0 ? 1 : -1;
    const auto digits = static_cast<double>(random() >> (11 + random() % 53));
    // Any bits, few bits, which make ties, and few decimals.
    written += CheckWriting<T>(sign * std::ldexp(random() >> 11, 2 - round % 70));
    written += CheckWriting<T>(sign * std::ldexp(digits, -(round % 61)));
    written += CheckWriting<T>(sign * digits / std::pow(10, round % 19));
  }
  EXPECT_GT(written, 2 * kRounds);
  for (int power = -12; power < 56; ++power) CheckWriting<T>(std::ldexp(1, power));
  for (int power = -5; power < 18; ++power) CheckWriting<T>(std::pow(10, power));
  for (const T other : {T{0}, T{NAN}, T{INFINITY}}) EXPECT_EQ(CheckWriting(other), 0);
}

TEST(DecimalsTest, WritesFloat64AsToCharsDoes) { CheckWritingOfEveryKind<double>(); }
TEST(DecimalsTest, WritesFloat32AsToCharsDoes) { CheckWritingOfEveryKind<float>(); }

// Digits, of which up to two are then replaced.
std::string NearlyANumber(std::minstd_rand& random) {
  constexpr std::string_view kOthers = ".....-+e ,/:\xb1";
  std::string text(1 + random() % 20, '0');
  for (char& c : text) c = "000123456789"[random() % 12];
  for (int left = random() % 3; left > 0; --left) {
    text[random() % text.size()] = kOthers[random() % kOthers.size()];
  }
  return random() % 2 == 0 ? "-" + text : text;
}

TEST(DecimalsTest, ReadsAsFromCharsDoes) {
  std::minstd_rand random;
  int read = 0;
  for (int round = 0; round < 200'000; ++round) {
    const std::string text = NearlyANumber(random);
    const std::optional<double> value = LongDecimal::Read(text);
    if (!value) continue;
    ++read;
    double expected = 0;
    ASSERT_TRUE(ParseAll<double>(text, expected)) << text;
    ASSERT_EQ(std::bit_cast<uint64_t>(*value), std::bit_cast<uint64_t>(expected)) << text;
  }
  EXPECT_GT(read, 20'000);
}

TEST(DecimalsTest, CountsTheDecimalsOnlyOfPlainFractions) {
  std::minstd_rand random;
  int fractions = 0;
  for (int round = 0; round < 200'000; ++round) {
    const std::string text = NearlyANumber(random);
    const int decimals = DecimalsOfLongFraction(text);
    if (decimals == 0) continue;
    ++fractions;
    ASSERT_TRUE(IsPlainFraction(text)) << text;
    ASSERT_EQ(decimals, text.size() - text.find('.') - 1) << text;
  }
  EXPECT_GT(fractions, 5000);
}

}  // namespace
}  // namespace ballast::io
