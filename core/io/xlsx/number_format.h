// A workbook stores dates, times and codes as numbers. Only a cell's number format tells them from
// quantities.

#pragma once

#include <string>
#include <string_view>

namespace ballast::io {

struct NumberFormat {
  enum class Kind { kNumber, kDate, kDateTime, kTime, kDuration };

  // One of the formats that a workbook may use by its number, without defining it.
  static NumberFormat BuiltIn(int id);
  // A format that is given by its code, such as "yyyy-mm-dd" or "#,##0.00".
  static NumberFormat Parse(std::string_view code);

  // The value as a cell of delimited text. A date is written as in ISO 8601, and a number with all
  // its digits, however the format would round or decorate it. `from_1904` says that the workbook
  // counts days from 1904, and not from 1900.
  std::string Spell(double value, bool from_1904, char decimal) const;

  Kind kind = Kind::kNumber;
  // The width to which whole numbers are padded with zeros, as by "00000" for zip codes.
  int least_digits = 0;
  bool is_percentage = false;
};

}  // namespace ballast::io
