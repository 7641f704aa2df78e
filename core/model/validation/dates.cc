#include "core/model/validation/dates.h"

#include <algorithm>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/time/civil_time.h"

namespace ballast::model {
namespace {

constexpr size_t kLongestDate = 64;
// A year of two digits is in the 1900s from this one on, as POSIX has it.
constexpr int kFirstOldYear = 69;

constexpr std::string_view kMonthNames[] = {"january",   "february", "march",    "april",
                                            "may",       "june",     "july",     "august",
                                            "september", "october",  "november", "december"};
constexpr std::string_view kDayNames[] = {"monday", "tuesday",  "wednesday", "thursday",
                                          "friday", "saturday", "sunday"};
constexpr std::string_view kFillerWords[] = {"st", "nd", "rd", "th", "of", "at", "t"};
// These are the zones that RFC 2822 names, and a few of Europe's, with their hours from UTC.
constexpr std::pair<std::string_view, int> kZones[] = {
    {"z", 0},    {"utc", 0},  {"gmt", 0},  {"est", -5}, {"edt", -4}, {"cst", -6}, {"cdt", -5},
    {"mst", -7}, {"mdt", -6}, {"pst", -8}, {"pdt", -7}, {"bst", 1},  {"cet", 1},  {"cest", 2}};

// A run of digits or of letters.
struct DateToken {
  bool is_number() const { return absl::ascii_isdigit(text.front()); }
  int number() const {
    int value = 0;
    return absl::SimpleAtoi(text, &value) ? value : -1;
  }

  std::string_view text;
  char before = ' ';  // This is the character in front of it.
};

std::vector<DateToken> DateTokens(std::string_view text) {
  std::vector<DateToken> tokens;
  for (size_t begin = 0, end = 0; begin < text.size(); begin = std::max(end, begin + 1)) {
    const auto fits = absl::ascii_isdigit(text[begin]) ? absl::ascii_isdigit : absl::ascii_isalpha;
    for (end = begin; end < text.size() && fits(text[end]);) ++end;
    if (end > begin) {
      tokens.push_back({text.substr(begin, end - begin), begin > 0 ? text[begin - 1] : ' '});
    }
  }
  return tokens;
}

// Returns the place from 1 of the name that the word spells or shortens, or else 0.
int PlaceOfName(std::span<const std::string_view> names, std::string_view word) {
  const auto found =
      std::ranges::find_if(names, [&](std::string_view name) { return name.starts_with(word); });
  return word.size() < 3 || found == names.end() ? 0 : found - names.begin() + 1;
}

std::optional<absl::CivilDay> DayOf(const DateToken& year, int month, int day) {
  if (year.text.size() != 2 && year.text.size() != 4) return std::nullopt;
  int full_year = year.number();
  if (year.text.size() == 2) full_year += full_year < kFirstOldYear ? 2000 : 1900;
  const absl::CivilDay civil(full_year, month, day);
  return civil.month() == month && civil.day() == day ? std::optional(civil) : std::nullopt;
}

class DateParser {
 public:
  DateParser(std::string_view text, DateOrder order) : tokens_(DateTokens(text)), order_(order) {}

  std::optional<absl::Time> Parse() {
    while (next_ < tokens_.size()) {
      if (!(tokens_[next_].is_number() ? TakeNumber() : TakeWord())) return std::nullopt;
    }
    const std::optional<absl::CivilDay> day = month_ > 0 ? DayWithMonthName() : DayInDigits();
    if (!day) return std::nullopt;
    return absl::FromCivil(*day, absl::UTCTimeZone()) + clock_.value_or(absl::ZeroDuration()) -
           offset_;
  }

 private:
  bool Follows(std::string_view separators) const {
    return next_ < tokens_.size() && tokens_[next_].is_number() &&
           absl::StrContains(separators, tokens_[next_].before);
  }

  bool has_date() const { return numbers_.size() + (month_ > 0) == 3; }

  bool TakeWord() {
    const std::string_view word = tokens_[next_++].text;
    if (clock_ && (word == "am" || word == "pm")) {
      if (*clock_ >= absl::Hours(13)) return false;
      clock_ = *clock_ % absl::Hours(12) + absl::Hours(word == "pm" ? 12 : 0);
      return true;
    }
    for (const auto& [zone, hours] : kZones) {
      if (!clock_ || word != zone) continue;
      offset_ = absl::Hours(hours);
      return true;
    }
    if ((word == "q" || word == "w") && period_ == '\0') {
      period_ = word.front();
      return true;
    }
    if (const int month = PlaceOfName(kMonthNames, word); month > 0) {
      return std::exchange(month_, month) == 0;
    }
    return PlaceOfName(kDayNames, word) > 0 || std::ranges::count(kFillerWords, word) > 0;
  }

  bool TakeNumber() {
    const DateToken token = tokens_[next_++];
    if (clock_ && (token.before == '+' || token.before == '-')) return TakeOffset(token);
    if (!clock_ && (has_date() || Follows(":"))) return TakeClock(token);
    const size_t size = token.text.size();
    if (numbers_.empty() && month_ == 0 && size >= 7) return TakeCompactDate(token.text);
    numbers_.push_back(token);
    return numbers_.size() <= 3;
  }

  // These are 20240115, which a time may follow, and otherwise 15012024 or 01152024.
  bool TakeCompactDate(std::string_view digits) {
    if (order_ == DateOrder::kYearFirst) {
      if (digits.size() < 8 || (!digits.starts_with("19") && !digits.starts_with("20")))
        return false;
      numbers_ = {{digits.substr(0, 4)}, {digits.substr(4, 2)}, {digits.substr(6, 2)}};
      return digits.size() == 8 || TakeClock({digits.substr(8)});
    }
    const size_t first = digits.size() - 6;
    const std::string_view year = digits.substr(first + 2);
    numbers_ = {{digits.substr(0, first)}, {digits.substr(first, 2)}, {year}};
    return first <= 2 && (year.starts_with("19") || year.starts_with("20"));
  }

  // These are 18:05, 18:05:30.25, 18.05.30 and 180530.
  bool TakeClock(const DateToken& first) {
    std::vector<int> parts;
    if (first.text.size() > 2 && first.text.size() % 2 != 0) return false;
    for (size_t i = 0; i < first.text.size(); i += 2) {
      parts.push_back(DateToken{first.text.substr(i, 2)}.number());
    }
    while (parts.size() < 3 && Follows(":.")) parts.push_back(tokens_[next_++].number());
    if (parts.size() > 3) return false;
    parts.resize(3);
    if (std::ranges::min(parts) < 0 || parts[0] > 24 || parts[1] > 59 || parts[2] > 60)
      return false;
    absl::Duration fraction;
    if (Follows(".,") &&
        !absl::ParseDuration(absl::StrCat("0.", tokens_[next_++].text, "s"), &fraction)) {
      return false;
    }
    clock_ = absl::Hours(parts[0]) + absl::Minutes(parts[1]) + absl::Seconds(parts[2]) + fraction;
    return true;
  }

  // These are +01, +0100 and +01:00.
  bool TakeOffset(const DateToken& token) {
    int minutes = token.text.size() == 4 ? token.number() % 100 : 0;
    const int hours = token.text.size() == 4 ? token.number() / 100 : token.number();
    if (Follows(":")) minutes = tokens_[next_++].number();
    offset_ = (absl::Hours(hours) + absl::Minutes(minutes)) * (token.before == '-' ? -1 : 1);
    return hours >= 0 && hours < 24 && minutes >= 0 && minutes < 60;
  }

  std::optional<absl::CivilDay> DayWithMonthName() const {
    if (numbers_.empty() || numbers_.size() > 2 || period_ != '\0') return std::nullopt;
    const DateToken& first = numbers_.front();
    if (numbers_.size() == 1) {
      // A spreadsheet writes December 2011 as Dec-11, but "Dec 11" and 11-Dec are days of no year.
      const bool is_year = first.text.size() == 4 || first.before == '-';
      return is_year ? DayOf(first, month_, 1) : std::nullopt;
    }
    if (first.text.size() == 4) return DayOf(first, month_, numbers_[1].number());
    return DayOf(numbers_[1], month_, first.number());
  }

  // These are 2024-01, 01/2024, 2024Q1 and 2024-W05.
  std::optional<absl::CivilDay> FirstDayOfPeriod() const {
    const bool year_is_first = numbers_[0].text.size() == 4;
    const DateToken& year = numbers_[year_is_first ? 0 : 1];
    const int count = numbers_[year_is_first ? 1 : 0].number();
    if (year.text.size() != 4 || count < 1 || count > 53) return std::nullopt;
    if (period_ != 'w') return DayOf(year, period_ == 'q' ? 3 * count - 2 : count, 1);
    // The first week is the one that has the 4th of January.
    return absl::PrevWeekday(absl::CivilDay(year.number(), 1, 5), absl::Weekday::monday) +
           7 * int64_t{count - 1};
  }

  std::optional<absl::CivilDay> DayInDigits() const {
    if (numbers_.size() == 2) return FirstDayOfPeriod();
    if (numbers_.size() != 3 || period_ != '\0') return std::nullopt;
    if (numbers_[0].text.size() == 4 || order_ == DateOrder::kYearFirst) {
      return DayOf(numbers_[0], numbers_[1].number(), numbers_[2].number());
    }
    const int month = order_ == DateOrder::kMonthFirst ? 0 : 1;
    return DayOf(numbers_[2], numbers_[month].number(), numbers_[1 - month].number());
  }

  const std::vector<DateToken> tokens_;
  const DateOrder order_;
  size_t next_ = 0;
  std::vector<DateToken> numbers_;  // These are the numbers of the date.
  int month_ = 0;                   // This is set if the month has a name.
  char period_ = '\0';              // This is 'q' for a quarter, and 'w' for a week.
  std::optional<absl::Duration> clock_;
  absl::Duration offset_;
};

}  // namespace

std::optional<absl::Time> ParseDate(std::string_view text, DateOrder order) {
  if (text.size() > kLongestDate) return std::nullopt;
  const std::string lower = absl::AsciiStrToLower(text);
  return DateParser(lower, order).Parse();
}

}  // namespace ballast::model
