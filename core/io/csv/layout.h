#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/io/format.h"
#include "core/io/text/records.h"

namespace ballast::io {

// What a file, or the caller, says a column is.
enum class Declared {
  kNothing,
  kNumber,  // Integers unless a cell has a fraction.
  kReal,
  kText,
  kDate,
};

struct ColumnLayout {
  std::string name;  // UTF-8. Empty if the file gives none.
  Declared declared = Declared::kNothing;
  // The cell that a sparse row of ARFF leaves out, as it would be written.
  std::string omitted;
};

// What the start of a delimited, ARFF or KEEL file says about the rest.
struct Layout {
  Format format = Format::kCsv;
  Syntax syntax;
  // One for each cell of a row.
  std::vector<ColumnLayout> columns;
  // A row may stop after this many cells: the later columns are unnamed, and seem to be empty.
  size_t least_cells = 0;
  std::optional<int> label_column;
  // The first column names the rows, as those of R and pandas do.
  bool has_row_names = false;
  // The header leaves the first of several columns without a name.
  bool starts_unnamed = false;
  // As in TextStyle.
  std::string preamble;
  std::optional<size_t> names_end;
  std::string units_row;
  bool omits_first_name = false;
  bool has_r_row_names = false;
  // The record that names the columns, if no row could be spelled like it.
  std::string header;
  bool has_sparse_rows = false;
  std::vector<std::string> warnings;
};

}  // namespace ballast::io
