#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"

#include "core/io/read_options.h"
#include "core/io/text/amounts.h"
#include "core/io/text/records.h"

namespace ballast::io {

// How a source spells numbers that may be labels, where that is not the shortest way: "+1", "1.0"
// or "1.10". New rows follow, so that a program which compares labels as text sees no new class.
class Spellings {
 public:
  // All three keep the first spelling of each value.
  void AddIfSmallWhole(double value, std::string_view text) {
    if (IsSmallWhole(value)) by_value_.try_emplace(value, text);
  }
  void AddIfSmallFraction(double value, std::string_view text) {
    if (!IsSmall(value) || IsSmallWhole(value)) return;
    has_fractions_ = true;
    by_value_.try_emplace(value, text);
  }
  void Merge(const Spellings& later) {
    has_fractions_ |= later.has_fractions_;
    by_value_.insert(later.by_value_.begin(), later.by_value_.end());
  }

  const std::string* Find(double value) const {
    if (by_value_.empty() || !(has_fractions_ || IsSmallWhole(value))) return nullptr;
    const auto found = by_value_.find(value);
    return found == by_value_.end() ? nullptr : &found->second;
  }

 private:
  static constexpr double kLimit = 1000;

  // So that it has no thousands to group.
  static bool IsSmall(double value) { return value > -kLimit && value < kLimit; }
  static bool IsSmallWhole(double value) {
    return IsSmall(value) && value == static_cast<int>(value);
  }

  absl::flat_hash_map<double, std::string> by_value_;
  bool has_fractions_ = false;
};

// How to write the cells of one column.
struct CellStyle {
  char quote = '\0';    // Around every value, needed or not.
  bool padded = false;  // A space before every cell.
  char decimal = '.';
  // Whole floats end in ".0", so that their column is not read back as integers.
  bool marks_whole = true;
  std::string missing;
  Spellings spellings;
  AmountStyle amounts;
  // NA is read as missing, but stands among codes such as EU.
  bool na_may_be_code = false;
  // Two spellings of one fraction, in a column of few values.
  std::optional<std::pair<std::string, std::string>> synonyms;
};

// How a text source is written, so that an output can carry on in the same way.
struct TextStyle {
  Syntax syntax;
  std::string encoding = "utf-8";
  bool byte_order_mark = false;
  std::string line_ending = "\n";
  // All that comes before the first row, and where in it further columns are named, if they are.
  std::string preamble;
  std::optional<size_t> names_end;
  // The row of units below the header, if there is one.
  std::string units_row;
  // The empty cells that end each row and are no columns.
  int trailing_cells = 0;
  // Some rows have fewer of them.
  bool is_uneven = false;
  // The header has no cell above the first column.
  bool omits_first_name = false;
  // The first column holds R's row names, which must be distinct and not missing.
  bool has_r_row_names = false;
  // As the options state them, or else as the expected table has them.
  std::vector<std::string> missing_values;
  std::vector<CellStyle> columns;
};

}  // namespace ballast::io
