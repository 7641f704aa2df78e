#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"

#include "core/io/limits.h"
#include "core/io/text/records.h"

namespace ballast::io {

struct Cell {
  // Without padding and quotes, but with its escapes.
  std::string_view text;
  char quote = '\0';    // What enclosed it, if anything.
  bool padded = false;  // A space came before it.
  bool may_escape = false;
};

// One column of some rows, each given by its first cell.
struct CellColumn {
  size_t size() const { return rows.size(); }
  const Cell& operator[](size_t row) const { return rows[row][column]; }

  std::span<const Cell* const> rows;
  size_t column = 0;
};

// Replaces `cells` with those of a record. InvalidArgument for a quote that is not closed.
// One cell stands for all that follow the first `most`, and it is blank only if they all are.
absl::Status SplitCells(std::string_view record, const Syntax& syntax, std::vector<Cell>& cells,
                        size_t most = kMaxColumns);

// Returns whether one character parts the cells, and only one kind of quote can hide it.
inline bool HasSingleDelimiters(const Syntax& syntax) {
  return !syntax.weka && syntax.delimiter != ' ';
}

// Takes one cell, and not the delimiter after it, from the start of `rest`. False for a quote that
// is not closed.
bool TakeCell(std::string_view& rest, const Syntax& syntax, Cell& cell);

// What the cell says, with its escapes undone. May view `scratch`.
std::string_view Unescaped(const Cell& cell, const Syntax& syntax, std::string& scratch);

// The number of cells up to the last that is not blank.
size_t FilledCells(std::span<const Cell> cells);

// Between blanks, it takes quotes.
inline void AppendEmptyCell(const Syntax& syntax, std::string& text) {
  if (syntax.delimiter == ' ') text.append(2, syntax.quote);
}

// Gives the record that ends `text`, from `start` on, `count` cells, by adding or dropping empty
// ones.
void FitCells(size_t count, const Syntax& syntax, size_t start, std::string& text);

// Returns whether a record holds nothing but padding, delimiters and empty quotes. A lone "" is not
// empty: that is how a table of one column writes a missing cell. With `has_several_columns`, a
// lone "" is empty too.
bool IsEmptyRecord(std::string_view record, const Syntax& syntax, bool has_several_columns = false);

}  // namespace ballast::io
