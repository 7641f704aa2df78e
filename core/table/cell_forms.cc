#include "core/table/cell_forms.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"

#include "core/io/text/column_profile.h"
#include "core/io/text/numbers.h"
#include "core/table/numbers.h"

namespace ballast::table {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr size_t kLongestUnit = 8;
constexpr int kLeastKeyDigits = 3;
constexpr int kFirstYear = 1900;
constexpr int kLastYear = 2100;
// The years 1980 and 2100.
constexpr double kFirstUnixTime = 3.15e8;
constexpr double kLastUnixTime = 4.11e9;

bool IsLocalNumber(std::string_view text) {
  return io::ParseNumber(text, '.') || io::ParseNumber(text, ',');
}

// Letters that touch a whole number make a code, unless they follow it as a unit such as "kg" does.
bool IsAmount(std::string_view text) {
  const size_t begin = text.find_first_of(kDigits);
  const size_t end = text.find_last_of(kDigits) + 1;
  const std::string_view before = text.substr(0, begin);
  const std::string_view number = text.substr(begin, end - begin);
  const std::string_view after = text.substr(end);
  if (before.size() > kLongestUnit || after.size() > kLongestUnit || !IsLocalNumber(number)) {
    return false;
  }
  const bool has_mark = number.find_first_of(".,") != std::string_view::npos;
  if (std::ranges::any_of(before, absl::ascii_isalpha)) {
    return absl::StrContains(before, '$') || (has_mark && before.ends_with(' '));
  }
  if (absl::StrContains(before, '#')) return false;
  if (has_mark || after.empty() || !absl::ascii_isalpha(after.front())) return true;
  return after.size() > 1 && absl::ascii_islower(after[1]);
}

bool IsMonth(int64_t yyyymm) {
  const int64_t year = yyyymm / 100;
  const int64_t month = yyyymm % 100;
  return year >= kFirstYear && year <= kLastYear && month >= 1 && month <= 12;
}

bool IsDay(int64_t yyyymmdd) {
  return IsMonth(yyyymmdd / 100) &&
         (std::chrono::year(yyyymmdd / 10'000) / (yyyymmdd / 100 % 100) / (yyyymmdd % 100)).ok();
}

bool IsCalendarDate(int64_t digits) {
  if (digits >= 1'000'000'000'000 && digits % 100 < 60) digits /= 100;  // Seconds.
  if (digits >= 10'000'000'000 && digits % 100 < 60) digits /= 100;     // Minutes.
  if (digits >= 100'000'000 && digits % 100 < 24) digits /= 100;        // Hours.
  return IsMonth(digits) || IsDay(digits);
}

}  // namespace

CellForm FormOf(std::string_view text) {
  text = absl::StripAsciiWhitespace(text);
  if (text.empty()) return CellForm::kBlank;
  if (text.find_first_of(kDigits) == std::string_view::npos ||
      (text.front() == '#' && text.back() == '!')) {
    const bool is_mark = io::MissingMarks().Classify(text) != io::MissingMarks::Kind::kValue;
    return is_mark ? CellForm::kMissingMark : CellForm::kWord;
  }
  if (ParseNumber(text)) return CellForm::kNumber;
  if (IsLocalNumber(text)) return CellForm::kLocalNumber;
  return IsAmount(text) ? CellForm::kAmount : CellForm::kCode;
}

uint8_t DateFormsOf(double number) {
  if (number < 10'000) return 0;
  uint8_t forms = kLongNumber;
  if (number < 1e14 && number == std::trunc(number) && IsCalendarDate(number)) {
    forms |= kCalendarDate;
  }
  for (const double per_second : {1.0, 1e3, 1e6, 1e9}) {
    const double seconds = number / per_second;
    if (seconds >= kFirstUnixTime && seconds <= kLastUnixTime) forms |= kUnixTime;
  }
  return forms;
}

bool IsDatePlaceholder(double number) {
  return number == 0 || number == -1 || number == 999'912 || number == 999'999 ||
         number == 99'991'231 || number == 99'999'999;
}

bool IsDateText(std::string_view text) {
  text = absl::StripAsciiWhitespace(text);
  int year = 0;
  int month = 0;
  if (text.size() == 7 && text[4] == '-' && io::ParseAll(text.substr(0, 4), year) &&
      io::ParseAll(text.substr(5), month)) {
    return IsMonth(year * 100 + month);
  }
  return io::LooksLikeDate(text);
}

bool IsTotalText(std::string_view text) {
  text = absl::StripSuffix(absl::StripAsciiWhitespace(text), ":");
  return absl::EqualsIgnoreCase(text, "total") || absl::EqualsIgnoreCase(text, "totals") ||
         absl::EqualsIgnoreCase(text, "grand total");
}

bool IsKeyText(std::string_view text) {
  const auto fits = [](char c) { return absl::ascii_isalnum(c) || c == '-' || c == '_'; };
  return std::ranges::all_of(text, fits) &&
         std::ranges::count_if(text, absl::ascii_isdigit) >= kLeastKeyDigits;
}

}  // namespace ballast::table
