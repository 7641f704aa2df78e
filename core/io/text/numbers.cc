#include "core/io/text/numbers.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/charconv.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"

#include "core/io/text/swar.h"

namespace ballast::io {
namespace {

constexpr size_t kGroupDigits = 3;
constexpr size_t kYearDigits = 4;
constexpr size_t kMaxDateBytes = 48;

bool IsDigit(char c) { return c >= '0' && c <= '9'; }

// Bit i is set if byte i is no digit. For fewer than 64 bytes.
uint64_t NonDigits(std::string_view text) {
  if (text.size() >= kWordBytes) return BytesOutside(text.data(), text.size(), '0', 10);
  uint64_t bits = 0;
  for (size_t i = 0; i < text.size(); ++i) bits |= uint64_t{!IsDigit(text[i])} << i;
  return bits;
}

template <typename Predicate>
std::string_view TakeWhile(std::string_view& text, Predicate predicate) {
  const std::string_view taken(text.begin(), std::ranges::find_if_not(text, predicate));
  text.remove_prefix(taken.size());
  return taken;
}

// Strips the sign, wherever it is, and returns whether it was a minus.
bool TakeSign(std::string_view& text, char decimal) {
  if (absl::ConsumePrefix(&text, "-") || absl::ConsumePrefix(&text, "\u2212")) return true;
  if (absl::ConsumePrefix(&text, "+")) return false;
  // "(1)" and "1-" are as likely to be grades or notes as amounts.
  const bool bracketed = text.starts_with('(') && text.ends_with(')');
  const bool trails = text.size() > 1 && text.back() == '-' && IsDigit(text[text.size() - 2]);
  if (!(bracketed || trails) || !absl::StrContains(text, decimal)) return false;
  text = text.substr(bracketed ? 1 : 0, text.size() - (bracketed ? 2 : 1));
  return true;
}

// Appends the groups of thousands that follow the first one. False if one has the wrong length.
// They have three digits each, or as in India two, before a last group of three.
bool TakeGroups(std::string_view& text, char decimal, size_t first_digits, std::string& digits) {
  const std::string_view marks[] = {
      decimal == '.' ? "," : ".", " ", "'", "\u2019", "\u00a0", "\u202f"};
  const auto mark = std::ranges::find_if(marks, [&](auto each) { return text.starts_with(each); });
  size_t width = 0;
  while (mark != std::end(marks) && absl::ConsumePrefix(&text, *mark)) {
    const std::string_view group = TakeWhile(text, IsDigit);
    digits += group;
    if (!text.starts_with(*mark)) return group.size() == kGroupDigits;
    if (width == 0)
      width = group.size() == 2 && first_digits <= 2 && *mark == "," ? 2 : kGroupDigits;
    if (group.size() != width) return false;
  }
  return true;
}

bool IsMonth(std::string_view word) {
  constexpr std::string_view kMonths[] = {"january",   "february", "march",    "april",
                                          "may",       "june",     "july",     "august",
                                          "september", "october",  "november", "december"};
  return word.size() >= 3 && std::ranges::any_of(kMonths, [&](std::string_view month) {
           return absl::StartsWithIgnoreCase(month, word);
         });
}

// The text with 'n' for one or two digits, 'y' for four, 'M' for a month and 'w' for the rest.
std::string Shape(std::string_view text) {
  std::string shape;
  while (!text.empty()) {
    if (const size_t digits = TakeWhile(text, IsDigit).size(); digits > 0) {
      shape += digits <= 2 ? 'n' : digits == kYearDigits ? 'y' : 'w';
    } else if (const std::string_view word = TakeWhile(text, absl::ascii_isalpha); !word.empty()) {
      shape += word == "T" ? ' ' : IsMonth(word) ? 'M' : 'w';
    } else {
      shape += text.front();
      text.remove_prefix(1);
    }
  }
  return shape;
}

}  // namespace

std::optional<Number> ParsePlainNumber(std::string_view text) {
  if (absl::ConsumePrefix(&text, "+") && text.starts_with('-')) return std::nullopt;
  const char* const begin = text.data();
  const char* const end = begin + text.size();
  Number number;
  const auto whole = std::from_chars(begin, end, number.integer);
  if (whole.ptr == end && whole.ec == std::errc()) {
    const double value = std::copysign(number.integer, text.front() == '-' ? -1.0 : 1.0);
    return Number{Number::Kind::kInteger, value, number.integer};
  }
  if (whole.ptr == end) number.kind = Number::Kind::kLongInteger;
  const auto real = std::from_chars(begin, end, number.value);
  if (real.ptr != end || text.empty()) return std::nullopt;
  if (real.ec == std::errc::result_out_of_range) {
    absl::from_chars(begin, end, number.value);  // Gives zero, or the largest finite value.
    number.value *= 2;
  }
  return number;
}

std::optional<Number> ParseNumber(std::string_view text, char decimal) {
  if (decimal == '.') {
    if (const std::optional<Number> plain = ParsePlainNumber(text)) return plain;
  }
  std::string plain = TakeSign(text, decimal) ? "-" : "";
  const std::string_view first = TakeWhile(text, IsDigit);
  plain += first;
  // Digits before an exponent are never grouped.
  const bool may_group = !first.empty() && first.size() <= kGroupDigits && first[0] != '0' &&
                         text.find_first_of("eE") == std::string_view::npos;
  if (may_group && !TakeGroups(text, decimal, first.size(), plain)) return std::nullopt;
  if (text.starts_with('-') || text.starts_with('+') ||
      text.starts_with(decimal == '.' ? ',' : '.')) {
    return std::nullopt;
  }
  if (text.starts_with(decimal)) {
    plain += '.';
    text.remove_prefix(1);
    if (DashForCents(text) == text.size()) text = {};
  }
  return ParsePlainNumber(plain.append(text));
}

size_t DashForCents(std::string_view text) {
  for (const std::string_view dash : {"--", "-", "\u2013"}) {
    if (text.starts_with(dash)) return dash.size();
  }
  return 0;
}

bool IsPlainFraction(std::string_view text) {
  constexpr size_t kMaxBytes = 40;
  constexpr int kMaxExponentBytes = 4;
  if (text.empty() || text.size() > kMaxBytes) return false;
  text.remove_prefix(static_cast<size_t>(text.front() == '-'));
  const char* const end = text.data() + text.size();
  const uint64_t others = NonDigits(text) | uint64_t{1} << text.size();
  const char* const point = text.data() + std::countr_zero(others);
  if (point == text.data() || point == end || *point != '.') return false;
  if (point > text.data() + 1 && text.front() == '0') return false;
  const char* last = text.data() + std::countr_zero(others & (others - 1));
  int exponent = 0;
  if (last < end) {
    if ((*last != 'e' && *last != 'E') || end - last > kMaxExponentBytes) return false;
    const char* digits = last + 1;
    if (end - digits > 1 && digits[0] == '+' && IsDigit(digits[1])) ++digits;
    if (!ParseAll({digits, end}, exponent)) return false;
  }
  while (last[-1] == '0') --last;
  return last - point - 1 > std::max(exponent, 0);
}

bool LooksLikeDate(std::string_view text) {
  constexpr std::string_view kDates[] = {"y-n-n", "y/n/n", "y.n.n", "n-n-y", "n/n/y",
                                         "n.n.y", "n/n/n", "n.n.n", "n M y", "n-M-y",
                                         "n-M-n", "M n y", "M n, y"};
  if (text.size() > kMaxDateBytes) return false;
  const std::string shape = Shape(text);
  if (shape == "n:n" || shape == "n:n w" || shape.starts_with("n:n:n")) return true;
  return std::ranges::any_of(kDates, [&](std::string_view date) {
    std::string_view rest = shape;
    return absl::ConsumePrefix(&rest, date) && (rest.empty() || rest.starts_with(" n:n"));
  });
}

}  // namespace ballast::io
