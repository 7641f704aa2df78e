#include "core/io/xlsx/number_format.h"

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/civil_time.h"

#include "core/io/text_output/cell_writer.h"

namespace ballast::io {
namespace {

using Kind = NumberFormat::Kind;

constexpr int64_t kMillisecondsPerDay = 86'400'000;
// The day after 9999-12-31, which is the last that a workbook can show.
constexpr double kEndOfDays = 2'958'466;
// Whole numbers below this fit 64 bits.
constexpr double kEndOfIntegers = 1e18;
constexpr size_t kMostPaddedDigits = 18;

// The letters of the first section of a format code, in lower case, without its literal text and
// without what is in brackets. An elapsed time, as in "[h]", leaves a '['.
std::string Placeholders(std::string_view code) {
  std::string letters;
  for (size_t i = 0; i < code.size() && code[i] != ';'; ++i) {
    if (code[i] == '"' || code[i] == '[') {
      const size_t end = std::min(code.find(code[i] == '"' ? '"' : ']', i + 1), code.size());
      const std::string_view inside = code.substr(i + 1, end - i - 1);
      if (code[i] == '[' && inside.find_first_not_of("hHmMsS") == std::string_view::npos) {
        letters += '[';
      }
      i = end;
    } else if (absl::StrContains("\\_*", code[i])) {
      ++i;
    } else {
      letters += absl::ascii_tolower(code[i]);
    }
  }
  return letters;
}

std::string TimeOfDay(int64_t milliseconds) {
  const int64_t seconds = milliseconds / 1000;
  std::string text =
      absl::StrFormat("%02d:%02d:%02d", seconds / 3600, seconds / 60 % 60, seconds % 60);
  if (milliseconds % 1000 != 0) absl::StrAppendFormat(&text, ".%03d", milliseconds % 1000);
  return text;
}

absl::CivilDay DayOf(int64_t days, bool from_1904) {
  if (from_1904) return absl::CivilDay(1904, 1, 1) + days;
  // Spreadsheets count a 29 February 1900, which did not exist.
  constexpr int64_t kFalseLeapDay = 60;
  return absl::CivilDay(1899, 12, 30) + days + (days > 0 && days < kFalseLeapDay ? 1 : 0);
}

}  // namespace

NumberFormat NumberFormat::BuiltIn(int id) {
  const auto is_among = [id](int first, int last) { return id >= first && id <= last; };
  if (is_among(9, 10)) return {.is_percentage = true};
  if (id == 22) return {Kind::kDateTime};
  if (id == 46) return {Kind::kDuration};
  if (is_among(18, 21) || is_among(32, 33) || is_among(45, 47)) return {Kind::kTime};
  // Those from 27 on are of East Asian and Thai calendars.
  if (is_among(14, 17) || is_among(27, 36) || is_among(50, 58) || is_among(71, 81)) {
    return {Kind::kDate};
  }
  return {};
}

NumberFormat NumberFormat::Parse(std::string_view code) {
  const std::string letters = Placeholders(code);
  const auto has = [&](const char* any) { return letters.find_first_of(any) != std::string::npos; };
  if (has("[")) return {Kind::kDuration};
  if (has("dy")) return {has("hs") ? Kind::kDateTime : Kind::kDate};
  if (has("hs")) return {Kind::kTime};
  if (has("m")) return {Kind::kDate};
  if (has("%")) return {.is_percentage = true};
  const bool is_padded =
      code.size() <= kMostPaddedDigits && code.find_first_not_of('0') == std::string_view::npos;
  return {.least_digits = is_padded ? static_cast<int>(code.size()) : 0};
}

std::string NumberFormat::Spell(double value, bool from_1904, char decimal) const {
  if (kind == Kind::kNumber || !(std::abs(value) < kEndOfDays)) {
    if (std::abs(value) < kEndOfIntegers && value == std::trunc(value)) {
      return absl::StrFormat("%0*d", value < 0 ? 0 : least_digits, static_cast<int64_t>(value));
    }
    std::string text;
    AppendNumber(value, text);
    std::ranges::replace(text, '.', decimal);
    return text;
  }
  const int64_t total = std::llround(value * kMillisecondsPerDay);
  const int64_t time = (total % kMillisecondsPerDay + kMillisecondsPerDay) % kMillisecondsPerDay;
  const int64_t days = (total - time) / kMillisecondsPerDay;
  if (kind == Kind::kDuration) {
    return absl::StrCat(days, days < 0 ? " days +" : " days ", TimeOfDay(time));
  }
  if (kind == Kind::kTime && days == 0) return TimeOfDay(time);
  const std::string day = absl::FormatCivilTime(DayOf(days, from_1904));
  return kind == Kind::kDate && time == 0 ? day : absl::StrCat(day, " ", TimeOfDay(time));
}

}  // namespace ballast::io
