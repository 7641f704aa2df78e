// What one value looks like: the evidence from which a column's role is decided.

#pragma once

#include <cstdint>
#include <string_view>

namespace ballast::table {

// Of the forms that keep a column from being read as numbers, later ones are the likelier cause.
enum class CellForm {
  kBlank,
  kNumber,       // As programs write it: `-12.5`, `1e6`.
  kLocalNumber,  // As people write it: `1,200`, `12,5`, `$51.20`, `12%`.
  kMissingMark,  // `NA`, `-`.
  kWithUnit,     // A number with another unit or sign: `12 kg`, `<5`.
  kCode,         // Any other text with a digit: `V57`, `85123A`.
  kWord,
};

CellForm FormOf(std::string_view text);

// The ways in which a number may stand for a date, as bits.
enum DateForm : uint8_t {
  kCalendarDate = 1,  // 202401 or 20240115, which hours, minutes and seconds may follow.
  kUnixTime = 2,      // In seconds, or in thousandths, millionths or billionths of one.
  kLongNumber = 4,    // Five digits or more, as in 930101, 15012024 or a spreadsheet's 45306.
};

uint8_t DateFormsOf(double number);

// Whether a column of dates would use this number for "none" or "never", as it does 0 and 99991231.
bool IsDatePlaceholder(double number);

// A date, a time of day or the month of some year: 2024-01, Dec-2011, 20141013T000000, but not May.
// Durations such as `1 days 02:30:00` count too.
bool IsDateText(std::string_view text);

// Whether the text is what a spreadsheet puts before its row of sums.
bool IsTotalText(std::string_view text);

// Whether the text could be a generated key: letters, digits and hyphens, with several digits.
bool IsKeyText(std::string_view text);

// Whether the text is a hash, in hexadecimal or Base64, or an email address.
bool IsHashOrEmailText(std::string_view text);

// Whether the text stands for all numbers above `high`, as `3+` and `>5` may, or below `low`.
bool IsOpenEndText(std::string_view text, double low, double high);

}  // namespace ballast::table
