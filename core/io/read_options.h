#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/io/format.h"

namespace ballast::io {

struct ExpectedTable;

// Overrides of what a Source would otherwise guess.
struct ReadOptions {
  std::optional<Format> format;
  // Lowers the limit on what one block of a file may unpack to.
  std::optional<int64_t> memory_limit;
  // The encoding of any text format, by a name that iconv knows. Empty means UTF-8.
  std::string encoding;
  // The sheet of a workbook. It may be empty if only one visible sheet has cells.
  std::string sheet;
  // Tells jobs that each spelling of a label or a category is a value of its own.
  bool exact_text = false;
  // Set if a model will score the table. It then settles what the other options leave open, and a
  // row of empty cells counts as a row.
  std::shared_ptr<const ExpectedTable> expected;

  // The rest concern delimited text alone.

  // The lines above the header, or above the first row if there is none.
  std::optional<int> skip_lines;
  // This says whether a row names the columns.
  std::optional<bool> header;
  // What separates cells. A space stands for any run of spaces and tabs.
  std::optional<char> delimiter;
  // What encloses cells; '\0' for nothing.
  std::optional<char> quote;
  // This says whether a backslash within quotes takes the next character literally.
  std::optional<bool> backslashes;
  // '.' or ','.
  std::optional<char> decimal;
  // If not empty, the only spellings of a missing cell besides a blank.
  std::vector<std::string> missing_values;
  // Names of columns that are text, or numbers, whatever they look like.
  std::vector<std::string> text_columns;
  std::vector<std::string> number_columns;

  // No user states these. They come from the code that opens the table.

  // The decimal mark of a column that fits both, if `decimal` is not set.
  std::optional<char> usual_decimal;
  // The positions of the columns that some parts of the table lack.
  std::vector<int> partial_columns;
  // This says whether rows that are added to a table of R's get row names.
  bool names_new_rows = true;
};

}  // namespace ballast::io
