#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"

#include "core/io/text/records.h"

namespace ballast::io {

struct Cell {
  // Without padding and quotes, but with its escapes.
  std::string_view text;
  char quote = '\0';    // What enclosed it, if anything.
  bool padded = false;  // A space came before it.
};

// Replaces `cells` with those of a record. InvalidArgument for a quote that is not closed.
absl::Status SplitCells(std::string_view record, const Syntax& syntax, std::vector<Cell>& cells);

// Whether one character parts the cells, and only one kind of quote can hide it.
inline bool HasSingleDelimiters(const Syntax& syntax) {
  return !syntax.weka && syntax.delimiter != ' ';
}

// Takes one cell, and not the delimiter after it, from the start of `rest`. False for a quote that
// is not closed.
bool TakeCell(std::string_view& rest, const Syntax& syntax, Cell& cell);

// What the cell says, with its escapes undone. May view `scratch`.
std::string_view Unescaped(const Cell& cell, const Syntax& syntax, std::string& scratch);
// The same as valid UTF-8: other bytes, or all if `windows_1252`, are taken for Windows-1252.
std::string_view CellText(const Cell& cell, const Syntax& syntax, bool windows_1252,
                          std::string& scratch);

// Whether a record holds nothing but padding and delimiters.
bool IsEmptyRecord(std::string_view record, const Syntax& syntax);

}  // namespace ballast::io
