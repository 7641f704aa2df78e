#include "core/io/text/amounts.h"

#include <array>
#include <charconv>
#include <cmath>
#include <span>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"

#include "core/io/text/unicode.h"

namespace ballast::io {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr size_t kLongestAffix = 16;
// A float64 has no more digits than this.
constexpr int kAllDecimals = 17;

constexpr std::string_view kSpaces[] = {" ", "\u00a0", "\u202f"};
constexpr std::string_view kMinuses[] = {"-", "\u2212"};

// These lists are in lower case.
constexpr std::string_view kMainCurrencies[] = {"usd", "eur", "gbp", "inr", "jpy", "cny",
                                                "chf", "zł",  "kč",  "円",  "元",  "원"};
// These also start codes, such as `rs123` and `CAD101`, so they count only if set apart.
constexpr std::string_view kOtherCurrencies[] = {
    "aed", "ars", "aud", "bdt", "brl", "cad", "clp", "cop", "czk", "dkk", "egp", "hkd",
    "huf", "idr", "ils", "kes", "kr",  "krw", "ksh", "lkr", "mxn", "myr", "ngn", "nok",
    "nzd", "php", "pkr", "pln", "rm",  "rmb", "ron", "rp",  "rs",  "rub", "sar", "sek",
    "sgd", "thb", "try", "twd", "uah", "vnd", "zar", "lei", "руб", "грн"};

// The text on one side of the digits, taken apart.
struct Affix {
  explicit Affix(std::string_view text) : unit(text) {
    while (Take(absl::ConsumePrefix) || Take(absl::ConsumeSuffix)) {
    }
  }

  std::string_view unit;  // What is left without signs, brackets and spaces.
  int minuses = 0;
  int pluses = 0;
  int opened = 0;
  int closed = 0;
  bool has_space = false;

 private:
  bool Take(bool (*consume)(std::string_view*, std::string_view)) {
    const auto takes = [&](std::string_view token) { return consume(&unit, token); };
    const auto counts = [](bool taken, int& count) { return (count += taken), taken; };
    if (std::ranges::any_of(kSpaces, takes)) return has_space = true;
    return counts(std::ranges::any_of(kMinuses, takes), minuses) || counts(takes("+"), pluses) ||
           counts(takes("("), opened) || counts(takes(")"), closed);
  }
};

bool IsListed(std::span<const std::string_view> list, std::string_view word) {
  return std::ranges::any_of(list, [&](auto each) { return absl::EqualsIgnoreCase(each, word); });
}

bool IsUnit(const Affix& affix) {
  std::string_view unit = affix.unit;
  if (unit == kPercent || IsCurrencySymbol(unit)) return true;
  // Such as US$ and R$.
  if (absl::ConsumeSuffix(&unit, "$")) {
    return unit.size() <= 3 && std::ranges::all_of(unit, absl::ascii_isupper);
  }
  const bool is_set_apart = absl::ConsumeSuffix(&unit, ".") || affix.has_space;
  // With only a hyphen between them, as in EUR-100, letters and digits make a code.
  if (!is_set_apart) return affix.minuses == 0 && IsListed(kMainCurrencies, unit);
  return IsListed(kMainCurrencies, unit) || IsListed(kOtherCurrencies, unit);
}

struct Amount {
  std::string_view before;
  std::string_view digits;  // With their marks. Empty in a spreadsheet's `$ -`, which is zero.
  std::string_view after;
  std::string_view unit;
  bool is_negative = false;
};

std::optional<Amount> SplitZero(std::string_view text) {
  if (text.size() > 2 * kLongestAffix) return std::nullopt;
  const Affix affix(text);
  if (affix.minuses != 1 || !IsCurrencySymbol(affix.unit)) return std::nullopt;
  return Amount{.unit = affix.unit};
}

// Checks all but the digits.
std::optional<Amount> SplitAmount(std::string_view text) {
  size_t begin = text.find_first_of(kDigits);
  if (begin == std::string_view::npos) return SplitZero(text);
  size_t end = text.find_last_of(kDigits) + 1;
  if (begin > kLongestAffix || text.size() - end > kLongestAffix) return std::nullopt;
  const auto is_mark = [&](size_t at) { return text[at] == '.' || text[at] == ','; };
  // The point of `$.50` belongs to the number, and that of `Rs.50` to the currency.
  if (begin > 0 && is_mark(begin - 1) && (begin == 1 || !absl::ascii_isalpha(text[begin - 2]))) {
    --begin;
  }
  if (end < text.size() && is_mark(end)) end += 1 + DashForCents(text.substr(end + 1));

  Amount amount = {text.substr(0, begin), text.substr(begin, end - begin), text.substr(end)};
  const Affix before(amount.before);
  const Affix after(amount.after);
  const Affix& named = before.unit.empty() ? after : before;
  const int minuses = before.minuses + after.minuses + before.opened;
  if (before.opened != after.closed || before.closed + after.opened + after.pluses > 0 ||
      minuses + before.pluses > 1 || (!before.unit.empty() && !after.unit.empty()) ||
      (!named.unit.empty() && !IsUnit(named))) {
    return std::nullopt;
  }
  amount.unit = named.unit;
  amount.is_negative = minuses > 0;
  return amount;
}

int CountDecimals(std::string_view digits, char decimal) {
  if (digits.find_first_of("eE") != std::string_view::npos) return kAllDecimals;
  const size_t mark = digits.find(decimal);
  if (mark == std::string_view::npos) return 0;
  return std::ranges::count_if(digits.substr(mark), absl::ascii_isdigit);
}

std::string Shortest(double value) {
  std::array<char, 32> text;
  return {text.data(), std::to_chars(text.begin(), text.end(), value).ptr};
}

}  // namespace

std::optional<Number> ParseAmount(std::string_view text, char decimal) {
  if (const std::optional<Number> number = ParseNumber(text, decimal)) return number;
  const std::optional<Amount> amount = SplitAmount(text);
  if (!amount || amount->digits.size() == text.size()) return std::nullopt;
  if (amount->digits.empty()) return Number{.kind = Number::Kind::kInteger};
  std::optional<Number> number = ParseNumber(amount->digits, decimal);
  if (number && amount->is_negative) {
    number->value = -number->value;
    number->integer = -number->integer;
  }
  return number;
}

std::optional<Number> ParseAmount(std::string_view text) {
  const std::optional<Number> number = ParseAmount(text, '.');
  return number || !absl::StrContains(text, ',') ? number : ParseAmount(text, ',');
}

void AmountStyle::Add(std::string_view cell, char decimal) {
  const std::optional<Amount> amount = SplitAmount(cell);
  if (!amount) return;  // An infinity.
  AddUnit(amount->unit);
  if (amount->digits.empty()) return;
  const int decimals = CountDecimals(amount->digits, decimal);
  if (amount->unit.empty()) AddPlain(decimals);
  const std::string_view whole = amount->digits.substr(0, amount->digits.find(decimal));
  const bool has_groups =
      decimals < kAllDecimals && !std::ranges::all_of(whole, absl::ascii_isdigit);
  const bool has_affixes = !amount->after.empty() ||
                           (amount->before.size() > 1 || !absl::StrContains("+-", amount->before));
  if (!has_groups && !has_affixes) return;

  most_decimals_ = std::max(most_decimals_, decimals);
  fewest_decimals_ = std::min(fewest_decimals_, decimals);
  if (has_groups) AddGroups(whole);
  std::optional<Affixes>& affixes = amount->is_negative ? negative_ : positive_;
  if (has_affixes && !affixes) affixes = {std::string(amount->before), std::string(amount->after)};
  has_bare_brackets_ |= amount->unit.empty() && !ParseNumber(cell, decimal);
}

void AmountStyle::AddPlainFraction(std::string_view cell) {
  constexpr size_t kExponentBytes = 5;
  if (bare_decimals_ >= kAllDecimals) return;
  const std::string_view end = cell.substr(cell.size() - std::min(cell.size(), kExponentBytes));
  const bool has_exponent = std::ranges::any_of(end, absl::ascii_isalpha);
  AddPlain(has_exponent ? kAllDecimals : cell.size() - cell.find('.') - 1);
}

void AmountStyle::AddUnit(std::string_view unit) {
  if (unit_.empty()) unit_ = unit;
  has_other_units_ |= !unit.empty() && !absl::EqualsIgnoreCase(unit, unit_);
}

void AmountStyle::AddGroups(std::string_view whole) {
  const size_t mark = whole.find_first_not_of(kDigits);
  const size_t group = whole.find_first_of(kDigits, mark);
  if (group_mark_.empty()) group_mark_ = whole.substr(mark, group - mark);
  has_groups_of_two_ |= whole.find_first_not_of(kDigits, group) == group + 2;
}

void AmountStyle::Merge(const AmountStyle& later) {
  if (!positive_) positive_ = later.positive_;
  if (!negative_) negative_ = later.negative_;
  if (group_mark_.empty()) group_mark_ = later.group_mark_;
  AddUnit(later.unit_);
  has_groups_of_two_ |= later.has_groups_of_two_;
  has_other_units_ |= later.has_other_units_;
  has_bare_brackets_ |= later.has_bare_brackets_;
  AddPlain(later.bare_decimals_);
  most_decimals_ = std::max(most_decimals_, later.most_decimals_);
  fewest_decimals_ = std::min(fewest_decimals_, later.fewest_decimals_);
}

bool AmountStyle::is_consistent() const {
  if (mixes_units()) return false;
  return !has_bare_brackets_ || !unit_.empty() || is_grouped() || most_decimals_ > 0;
}

AmountStyle::Affixes AmountStyle::AffixesOf(bool is_negative) const {
  if (const std::optional<Affixes>& seen = is_negative ? negative_ : positive_) return *seen;
  const auto unsigned_form = [](std::string_view affix) {
    return absl::StrReplaceAll(affix, {{"-", ""}, {"\u2212", ""}, {"+", ""}, {"(", ""}, {")", ""}});
  };
  const Affixes other = (is_negative ? positive_ : negative_).value_or(Affixes());
  return {absl::StrCat(is_negative ? "-" : "", unsigned_form(other.before)),
          unsigned_form(other.after)};
}

std::string AmountStyle::Format(double value, char decimal) const {
  const int decimals = std::max(most_decimals_, bare_decimals_);
  if (is_plain() || !std::isfinite(value)) {
    return absl::StrReplaceAll(Shortest(value), {{".", std::string(1, decimal)}});
  }
  std::string digits = decimals < kAllDecimals ? absl::StrFormat("%.*f", decimals, std::abs(value))
                                               : Shortest(std::abs(value));
  const bool is_negative = value < 0 && digits.find_first_not_of("0.") != std::string::npos;
  int whole = std::min(digits.find('.'), digits.size());
  if (whole < std::ssize(digits)) digits[whole] = decimal;
  if (!absl::StrContains(digits, 'e')) {
    while (std::ssize(digits) > whole + 1 + fewest_decimals_ && digits.back() == '0')
      digits.pop_back();
    if (digits.back() == decimal) digits.pop_back();
    for (whole -= 3; whole > 0; whole -= has_groups_of_two_ ? 2 : 3)
      digits.insert(whole, group_mark_);
  }
  const Affixes affixes = AffixesOf(is_negative);
  return absl::StrCat(affixes.before, digits, affixes.after);
}

}  // namespace ballast::io
