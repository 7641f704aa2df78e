// This summarises the values of some columns in one scan, in bounded memory. The result does not
// depend on the number of threads, nor on how the source is cut into batches.

#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

#include "base/progress.h"
#include "core/io/source.h"
#include "core/io/text/amounts.h"
#include "core/io/text/decimal_marks.h"
#include "core/table/roles/cell_forms.h"

namespace ballast::table {

// Summarises all the cells of a column, except the missing and blank ones.
struct CellFacts {
  // Adds `count` cells of one value, of which the first is in `row`.
  void Add(const std::string& value, int64_t count, int64_t row);
  void Merge(const CellFacts& later);

  int64_t cells = 0;
  size_t shortest = std::numeric_limits<size_t>::max();
  size_t longest = 0;
  bool all_date_text = true;  // This ignores the marks of missing cells.
  bool all_key_text = true;
  int64_t totals = 0;     // This counts the cells that say "Total" or the like.
  int64_t total_row = 0;  // This is the row of one such cell.

  // These describe the cells of CellForm::kNumber.
  int64_t numbers = 0;
  double low = std::numeric_limits<double>::infinity();
  double high = -std::numeric_limits<double>::infinity();
  bool has_fractions = false;
  bool has_leading_zeros = false;
  int64_t dates = 0;          // This counts the numbers that are not placeholders for a date.
  uint8_t date_forms = 0xFF;  // All of those numbers have these forms.

  int64_t local_numbers = 0;  // This counts the cells of CellForm::kLocalNumber.
  int64_t missing_marks = 0;  // This counts the cells of CellForm::kMissingMark.
  // Says how the numbers of both forms read with one decimal mark.
  struct Reading {
    bool fits = true;
    io::AmountStyle amounts;
  } point, comma;
  io::MarkCounts marks;

  // This is the first cell of the form that best explains why the column is not one of numbers.
  struct Example {
    CellForm form = CellForm::kNumber;  // It stays kNumber if there is no such cell.
    int64_t row = 0;
    std::string text;
  } odd;
};

struct ColumnSurvey {
  struct Value {
    std::string text;  // The value is spelled as in Cells.
    int64_t cells = 0;
  };

  int64_t distinct() const { return values.size(); }
  // Returns the mean number of cells for each value, which is 1 if no value repeats.
  double cells_per_value() const { return values.empty() ? 1 : 1.0 * listed_cells / distinct(); }

  CellFacts facts;
  // The values are in order of first appearance. There is room for about 100,000 short ones. If a
  // column has more, `complete` is false, and this lists only the values of its first
  // `listed_cells` cells, without their counts.
  std::vector<Value> values;
  int64_t listed_cells = 0;
  bool complete = true;
};

// Returns a survey for each of `columns`, none of which may be nested. It scans only the columns
// that have no tally, if there are any.
absl::StatusOr<std::vector<ColumnSurvey>> SurveyColumns(const io::Source& source,
                                                        const std::vector<int>& columns,
                                                        const Progress& progress);

}  // namespace ballast::table
