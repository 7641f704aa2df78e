// These functions classify a single value. A column's role is decided from their results.

#pragma once

#include <cstdint>
#include <string_view>

namespace ballast::table {

// If several forms keep a column from being read as numbers, the later one is the likelier cause.
enum class CellForm {
  kBlank,
  kNumber,       // This is a number as programs write it: `-12.5`, `1e6`.
  kLocalNumber,  // This is a number as people write it: `1,200`, `12,5`, `$51.20`, `12%`.
  kMissingMark,  // This marks a missing cell: `NA`, `-`.
  kWithUnit,     // This is a number with another unit or sign: `12 kg`, `<5`.
  kCode,         // This is any other text with a digit: `V57`, `85123A`.
  kWord,
};

CellForm FormOf(std::string_view text);

// Each bit is a way in which a number may stand for a date.
enum DateForm : uint8_t {
  kCalendarDate = 1,  // It is like 202401 or 20240115, which a time of day may follow.
  kUnixTime = 2,      // It counts seconds, milliseconds, microseconds or nanoseconds.
  kLongNumber = 4,    // It has five or more digits, like 930101 or a spreadsheet's 45306.
};

uint8_t DateFormsOf(double number);

// Returns whether a column of dates would use this number for "none" or "never", as it does 0 and
// 99991231.
bool IsDatePlaceholder(double number);

// Returns whether the text is a date, a time of day or a month of some year, such as 2024-01,
// Dec-2011 or 20141013T000000. Durations such as `1 days 02:30:00` count too, but `May` does not.
bool IsDateText(std::string_view text);

// Returns whether the text is what a spreadsheet puts before its row of sums.
bool IsTotalText(std::string_view text);

// Returns whether the text could be a generated key: letters, digits and hyphens, with several
// digits.
bool IsKeyText(std::string_view text);

// Returns whether the text is a hash, in hexadecimal or Base64, or an email address.
bool IsHashOrEmailText(std::string_view text);

// Returns whether the text stands for all numbers above `high`, as `3+` and `>5` may, or below
// `low`.
bool IsOpenEndText(std::string_view text, double low, double high);

}  // namespace ballast::table
