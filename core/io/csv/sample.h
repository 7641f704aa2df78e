#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "core/io/csv/cells.h"
#include "core/io/read_options.h"
#include "core/io/text/records.h"

namespace ballast::io {

// In order of preference: the earlier are the rarer within text and numbers.
inline constexpr char kDelimiters[] = {'\t', ';', '|', ',', ' '};

struct SampleRow {
  Record record;
  std::vector<Cell> cells;  // None if its quotes are wrong.
  // Its first cell was added: it is a header that has no name for the names of the rows.
  bool omits_first_name = false;
};

// The first records of delimited text that are not empty, under one syntax.
struct Sample {
  Syntax syntax;
  std::vector<SampleRow> rows;
  // The commonest number of cells. Rows that differ only by empty cells at their end are given it.
  size_t width = 0;
};

// Returns whether the first cells of the rows from `first` on are like the row names of R or
// pandas: distinct text or whole numbers. Bare numbers must count up, unless `in_any_order`.
// Missing cells are allowed, as new rows have no names.
bool StartWithNames(const Sample& sample, size_t first, bool in_any_order);

// The sample under the syntax that fits best among those that `options` allows.
Sample TakeSample(std::string_view text, bool cr_ends_line, const ReadOptions& options);

// The cells of a row, read as the names of columns.
std::vector<std::string> NamesIn(const SampleRow& row, const Syntax& syntax);

// A number or an amount, with either decimal mark.
bool IsNumeric(std::string_view text);

// Spark writes a quote within quotes as \", which under the standard rules closes the cell early.
bool HasBackslashedQuote(std::string_view text, const Syntax& syntax);

}  // namespace ballast::io
