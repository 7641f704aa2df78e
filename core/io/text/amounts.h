// Amounts are numbers as accounts show them: with a currency or a percent sign, with grouped
// thousands, or in brackets if they are negative. Examples are `-$1,000.00`, `($12.50)`,
// `EUR 12.50` and `12%`. The value is the number as it is written, so `12%` is 12.

#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "core/io/text/numbers.h"

namespace ballast::io {

inline constexpr std::string_view kPercent = "%";

// Takes whatever ParseNumber takes, and amounts too. The text has no padding.
std::optional<Number> ParseAmount(std::string_view text, char decimal);

// The same for text whose decimal mark is unknown. The point is tried first.
std::optional<Number> ParseAmount(std::string_view text);

// How a column writes its numbers: what it takes to read another table in the same way.
struct Notation {
  bool operator==(const Notation&) const = default;

  char decimal = '.';
  bool is_grouped = false;  // This says whether it marks its thousands.
  std::string unit;         // A currency or kPercent, or empty for none.
};

// Learns from the cells of a column how it writes amounts, and writes new values in the same way.
// The styles of consecutive rows merge into the one that all those rows would give.
class AmountStyle {
 public:
  // Takes a cell that ParseAmount accepts with this decimal mark.
  void Add(std::string_view cell, char decimal);
  // Quicker ways to add a cell such as -12.5.
  void AddPlainFraction(std::string_view cell);
  void AddPlain(int decimals) { bare_decimals_ = std::max(bare_decimals_, decimals); }
  void Merge(const AmountStyle& later);

  // Returns whether every cell is written as a program would, apart from its decimal mark.
  bool is_plain() const { return !positive_ && !negative_ && !is_grouped(); }
  bool is_grouped() const { return !group_mark_.empty(); }
  const std::string& unit() const { return unit_; }
  Notation NotationWith(char decimal) const { return {decimal, is_grouped(), unit_}; }
  // Returns whether some cell is a number only to ParseAmount, and not to ParseNumber.
  bool has_amounts() const { return !unit_.empty() || has_bare_brackets_; }
  // Returns whether the column mixes currencies, or has 0.5 beside `50%`.
  bool mixes_units() const { return has_other_units_ || (unit_ == kPercent && bare_decimals_ > 0); }
  // False for a column that mixes units. It is also false for one that has `(1)` or `1-` and
  // nothing else of an amount, since those may be grades or notes.
  bool is_consistent() const;

  // An amount is rounded to the most decimals that any cell has. A plain number is not rounded.
  std::string Format(double value, char decimal) const;

 private:
  // What stands before and after the digits.
  struct Affixes {
    std::string before;
    std::string after;
  };

  void AddUnit(std::string_view unit);
  void AddGroups(std::string_view whole);
  Affixes AffixesOf(bool is_negative) const;

  // Those of the first cell of each sign that is not plain.
  std::optional<Affixes> positive_;
  std::optional<Affixes> negative_;
  std::string unit_;
  std::string group_mark_;
  bool has_groups_of_two_ = false;  // As in India's 12,34,567.
  bool has_other_units_ = false;
  bool has_bare_brackets_ = false;
  int bare_decimals_ = 0;  // The most that a cell without a unit has.
  // Of the cells that are not plain.
  int most_decimals_ = 0;
  int fewest_decimals_ = std::numeric_limits<int>::max();
};

}  // namespace ballast::io
