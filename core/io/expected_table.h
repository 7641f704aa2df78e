// What a model expects of a table that it scores. New rows may be too few to show how they are
// written, so they are read by the record of how the training table was read.

#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"

#include "core/io/read_options.h"
#include "core/io/text/amounts.h"

namespace ballast::io {

// How a training table was read. A model stores this.
struct ReadRecord {
  // The notation of that column's numbers.
  const Notation& NotationOf(int column) const;

  // What separated its cells, or '\0' if it was not delimited text.
  char delimiter = '\0';
  // The row of units that stood below its header, or nothing.
  std::string units_row;
  // The spellings of a missing cell, if the caller stated them.
  std::vector<std::string> missing_values;
  // By the column's index. Columns of plain numbers are not listed.
  std::map<int, Notation> notations;
};

struct ExpectedColumn {
  enum class Use { kNone, kNumbers, kCategories };

  std::string name;
  Use use = Use::kNone;
  absl::flat_hash_set<std::string> categories;
};

// For each expected column, the index of a table's column, if the table has it.
using ColumnPlaces = std::vector<std::optional<int>>;

struct ExpectedTable {
  // Names match exactly, or else in any letter case or Unicode form. Columns that share a name are
  // paired off in order.
  ColumnPlaces ByName(const std::vector<std::string>& names) const;
  // For a table that has the expected columns in order, with or without the label. The result is
  // empty if a table of that many columns cannot be one.
  ColumnPlaces ByPosition(int count) const;
  // How many of these names count in a match by position.
  int CountPositional(const std::vector<std::string>& names) const;
  // How many of the expected columns do.
  int positional_columns() const;

  // Those of the training table. Empty for a model that does not know them.
  std::vector<ExpectedColumn> columns;
  // False if that table had no header, so that the names are made up.
  bool has_names = true;
  std::optional<int> label;
  bool multi_label = false;        // If true, a row may have any number of labels.
  std::vector<int> label_columns;  // A multi-label model may have these in place of a label.
  // The names of last columns that have no place in a match by position.
  std::vector<std::string> added_names;
  ReadRecord record;
  // If true, a column of numbers that has other cells too is read as text. Otherwise it is an
  // error, which ends with the advice.
  bool allows_bad_cells = false;
  std::string bad_cell_advice;
};

// The spellings of a missing cell that the options state, or else those of the expected table.
const std::vector<std::string>& MissingValuesOf(const ReadOptions& options);

}  // namespace ballast::io
