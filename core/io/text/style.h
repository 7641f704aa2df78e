#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"

#include "core/io/read_options.h"
#include "core/io/text/records.h"

namespace ballast::io {

// How a source spells small whole numbers where that is not as plain integers: "+1" or "1.0". New
// rows follow, so that a program which compares labels as text sees no new class.
class Spellings {
 public:
  // Both keep the first spelling of each value.
  void Add(double value, std::string_view text) {
    if (IsSmallWhole(value)) by_value_.try_emplace(static_cast<int>(value), text);
  }
  void Merge(const Spellings& later) {
    by_value_.insert(later.by_value_.begin(), later.by_value_.end());
  }

  const std::string* Find(double value) const {
    if (by_value_.empty() || !IsSmallWhole(value)) return nullptr;
    const auto found = by_value_.find(static_cast<int>(value));
    return found == by_value_.end() ? nullptr : &found->second;
  }

 private:
  static constexpr double kLimit = 1000;

  static bool IsSmallWhole(double value) {
    return value > -kLimit && value < kLimit && value == static_cast<int>(value);
  }

  absl::flat_hash_map<int, std::string> by_value_;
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
};

// How a text source is written, so that an output can carry on in the same way.
struct TextStyle {
  Syntax syntax;
  Encoding encoding = Encoding::kUtf8;
  bool byte_order_mark = false;
  std::string line_ending = "\n";
  // All that comes before the first row, and where in it further columns are named, if they are.
  std::string preamble;
  std::optional<size_t> names_end;
  // The empty cells that end each row and are no columns.
  int trailing_cells = 0;
  std::vector<CellStyle> columns;
};

}  // namespace ballast::io
