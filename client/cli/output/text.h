#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/number_text.h"

namespace ballast::cli {

using ballast::FormatCount;
// "1 row", "1,200 rows". The plural is regular unless given.
std::string FormatCount(int64_t count, std::string_view noun, std::string_view plural = {});
// "512 B", "1.5 MiB".
std::string FormatBytes(int64_t bytes);
// "0.004 s", "12.3 s", "2 min 05 s".
std::string FormatSeconds(double seconds);
// 0.125 is "12.5%". Only 0 and 1 themselves are "0.0%" and "100.0%".
std::string FormatPercent(double fraction);

// "a, b, c and 12 more", in about `width` characters.
std::string JoinNames(const std::vector<std::string>& names, int width);

// Rows of cells, lined up in columns.
class TextTable {
 public:
  // One letter a column: 'l' aligns it left and 'r' right.
  explicit TextTable(std::string alignment) : alignment_(std::move(alignment)) {}

  // Takes at most one cell a column. No cells make a blank line.
  void Add(const std::vector<std::string>& cells);

  std::string Render(std::string_view indent = "") const;

 private:
  std::string alignment_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace ballast::cli
