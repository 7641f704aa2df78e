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
  std::optional<int> label_column;
  // As in TextStyle.
  std::string preamble;
  std::optional<size_t> names_end;
  // The record that names the columns, if no row could be spelled like it.
  std::string header;
  bool has_sparse_rows = false;
  std::vector<std::string> warnings;
};

}  // namespace ballast::io
