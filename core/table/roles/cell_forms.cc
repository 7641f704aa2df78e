#include "core/table/roles/cell_forms.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "absl/time/time.h"

#include "core/io/csv/column_profile.h"
#include "core/io/text/amounts.h"
#include "core/io/text/numbers.h"
#include "core/table/numbers.h"

namespace ballast::table {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr size_t kLongestUnit = 8;
constexpr int kLeastKeyDigits = 3;
constexpr size_t kShortestHash = 16;
constexpr size_t kLongestDate = 48;
constexpr int kFirstYear = 1900;
constexpr int kLastYear = 2100;
// The years 1980 and 2100.
constexpr double kFirstUnixTime = 3.15e8;
constexpr double kLastUnixTime = 4.11e9;

// Each list has a space before and after every word.
constexpr std::string_view kWordsInDates = " st nd rd th of at am pm t z utc gmt ";
// With `#` for the number, and without spaces.
constexpr std::string_view kUpperEnds = " #+ ># >=# ≥# #ormore morethan# over# ";
constexpr std::string_view kLowerEnds = " <# <=# ≤# #orless lessthan# under# ";

bool ListsWord(std::string_view list, std::string_view word) {
  return absl::StrContainsIgnoreCase(list, absl::StrCat(" ", word, " "));
}

// The longest runs of the characters that `fits` accepts.
std::vector<std::string_view> RunsOf(std::string_view text, bool (*fits)(unsigned char)) {
  std::vector<std::string_view> runs;
  for (auto end = text.begin(); end != text.end();) {
    const auto begin = std::find_if(end, text.end(), fits);
    end = std::find_if_not(begin, text.end(), fits);
    if (begin != end) runs.emplace_back(begin, end);
  }
  return runs;
}

// Letters that touch a whole number make a code, unless they follow it as a unit such as "kg" does.
bool HasUnit(std::string_view text) {
  const size_t begin = text.find_first_of(kDigits);
  const size_t end = text.find_last_of(kDigits) + 1;
  const std::string_view before = text.substr(0, begin);
  const std::string_view number = text.substr(begin, end - begin);
  const std::string_view after = text.substr(end);
  if (before.size() > kLongestUnit || after.size() > kLongestUnit || !io::ParseAmount(number)) {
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

bool HasTimeFormat(std::string_view text, std::string_view format) {
  absl::Time time;
  return absl::ParseTime(format, text, &time, nullptr);
}

// 2024-01, 2024/01 or 01/2024.
bool IsMonthInDigits(std::string_view text) {
  const std::vector<std::string_view> parts = absl::StrSplit(text, absl::ByAnyChar("-/"));
  if (text.size() != 7 || parts.size() != 2) return false;
  const bool year_is_first = parts[0].size() == 4;
  int year = 0;
  int month = 0;
  return io::ParseAll(parts[year_is_first ? 0 : 1], year) &&
         io::ParseAll(parts[year_is_first ? 1 : 0], month) && month <= 12 &&
         IsMonth(year * 100 + month);
}

// 2024Q1, as pandas writes a period.
bool IsQuarter(std::string_view text) {
  int year = 0;
  return text.size() == 6 && text[4] == 'Q' && text[5] >= '1' && text[5] <= '4' &&
         io::ParseAll(text.substr(0, 4), year) && IsMonth(year * 100 + 1);
}

// As pandas and Ballast write one: `1 days 02:30:00` or `-1 days +23:59:59.5`.
bool IsDuration(std::string_view text) {
  const std::vector<std::string_view> parts = absl::StrSplit(text, " days ");
  int64_t days = 0;
  return parts.size() == 2 && io::ParseAll(parts[0], days) &&
         HasTimeFormat(absl::StripPrefix(parts[1], "+"), "%H:%M:%E*S");
}

// 20141013T000000, or the same with a space for the T.
bool IsCompactTime(std::string_view text) {
  int day = 0;
  return text.size() > 10 && (text[8] == 'T' || text[8] == ' ') &&
         io::ParseAll(text.substr(0, 8), day) && IsDay(day) &&
         text.find_first_not_of("0123456789:.+-Z", 9) == std::string_view::npos;
}

// The name of one month with a day or a year, in any order. A weekday and a time may go with them.
bool IsDateWithMonthName(std::string_view text) {
  if (text.size() > kLongestDate) return false;
  const bool has_time = absl::StrContains(text, ':');
  int months = 0;
  for (const std::string_view word : RunsOf(text, absl::ascii_isalpha)) {
    const bool is_zone = has_time && std::ranges::all_of(word, absl::ascii_isupper);
    if (HasTimeFormat(word, "%b") || absl::EqualsIgnoreCase(word, "sept")) {
      ++months;
    } else if (!is_zone && !ListsWord(kWordsInDates, word) && !HasTimeFormat(word, "%a")) {
      return false;
    }
  }
  const auto is_day_or_year = [](std::string_view digits) {
    int year = 0;
    return digits.size() <= 2 ||
           (io::ParseAll(digits, year) && year >= kFirstYear && year <= kLastYear);
  };
  const std::vector<std::string_view> numbers =
      RunsOf(text.substr(0, text.find(':')), absl::ascii_isdigit);
  return months == 1 && !numbers.empty() && std::ranges::all_of(numbers, is_day_or_year);
}

}  // namespace

CellForm FormOf(std::string_view text) {
  text = absl::StripAsciiWhitespace(text);
  if (text.empty()) return CellForm::kBlank;
  if (text.find_first_of(kDigits) == std::string_view::npos ||
      (text.front() == '#' && text.back() == '!')) {
    const bool is_mark = io::MissingMarks().Classify(text) != io::MissingMarks::Kind::kValue;
    if (is_mark) return CellForm::kMissingMark;
    // A spreadsheet writes an amount of zero as `$ -`.
    return absl::StrContains(text, '-') && io::ParseAmount(text) && !ParseNumber(text)
               ? CellForm::kLocalNumber
               : CellForm::kWord;
  }
  if (ParseNumber(text)) return CellForm::kNumber;
  if (io::ParseAmount(text)) return CellForm::kLocalNumber;
  return HasUnit(text) ? CellForm::kWithUnit : CellForm::kCode;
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
  return io::LooksLikeDate(text) || IsMonthInDigits(text) || IsQuarter(text) ||
         IsCompactTime(text) || IsDateWithMonthName(text) || IsDuration(text);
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

bool IsHashOrEmailText(std::string_view text) {
  if (absl::StrContains(text, ' ')) return false;
  if (const size_t at = text.find('@'); at != std::string_view::npos) {
    return at > 0 && absl::StrContains(text.substr(at), '.');
  }
  const auto fits = [](char c) { return absl::ascii_isalnum(c) || absl::StrContains("+/=-_", c); };
  // A name such as `galaxy_note_10_plus` has its digits in one place.
  return text.size() >= kShortestHash && std::ranges::all_of(text, fits) &&
         std::ranges::any_of(text, absl::ascii_isalpha) &&
         RunsOf(text, absl::ascii_isdigit).size() >= 2;
}

bool IsOpenEndText(std::string_view text, double low, double high) {
  text = absl::StripAsciiWhitespace(text);
  const size_t begin = text.find_first_of(kDigits);
  if (begin == std::string_view::npos) return false;
  const size_t end = text.find_last_of(kDigits) + 1;
  int bound = 0;
  if (!io::ParseAll(text.substr(begin, end - begin), bound)) return false;
  std::string shape = absl::StrCat(text.substr(0, begin), "#", text.substr(end));
  std::erase(shape, ' ');
  return (ListsWord(kUpperEnds, shape) && bound >= high) ||
         (ListsWord(kLowerEnds, shape) && bound <= low);
}

}  // namespace ballast::table
