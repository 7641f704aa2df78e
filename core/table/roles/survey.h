// One scan that sums up the values of some columns, in bounded memory. The result does not depend
// on the number of threads, nor on how the source is cut into batches.

#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

#include "base/progress.h"
#include "core/io/source.h"
#include "core/io/text/amounts.h"
#include "core/table/roles/cell_forms.h"

namespace ballast::table {

// What holds for all the cells of a column. Missing and blank cells are left out.
struct CellFacts {
  // Adds `count` cells of one value, of which the first is in `row`.
  void Add(const std::string& value, int64_t count, int64_t row);
  void Merge(const CellFacts& later);

  int64_t cells = 0;
  size_t shortest = std::numeric_limits<size_t>::max();
  size_t longest = 0;
  bool all_date_text = true;  // But for marks of missing cells.
  bool all_key_text = true;
  int64_t totals = 0;     // The cells that say "Total" or the like,
  int64_t total_row = 0;  // and the row of one.

  // Of the cells of CellForm::kNumber.
  int64_t numbers = 0;
  double low = std::numeric_limits<double>::infinity();
  double high = -std::numeric_limits<double>::infinity();
  bool has_fractions = false;
  bool has_leading_zeros = false;
  int64_t dates = 0;          // Those that are no placeholders,
  uint8_t date_forms = 0xFF;  // and the forms that all of these have.

  int64_t local_numbers = 0;  // The cells of CellForm::kLocalNumber,
  int64_t marks = 0;          // and those of CellForm::kMissingMark.
  // How the numbers of both forms read with one decimal mark.
  struct Reading {
    bool fits = true;
    io::AmountStyle amounts;
  } point, comma;

  // The first cell of the form that best explains why the column is not one of numbers.
  struct Example {
    CellForm form = CellForm::kNumber;  // If there is no such cell.
    int64_t row = 0;
    std::string text;
  } odd;
};

struct ColumnSurvey {
  struct Value {
    std::string text;  // As Cells spells it.
    int64_t cells = 0;
  };

  int64_t distinct() const { return values.size(); }
  // 1 if no value repeats.
  double cells_per_value() const { return values.empty() ? 1 : 1.0 * listed_cells / distinct(); }

  CellFacts facts;
  // In order of first appearance. A column with too many to hold, which takes about 100,000 short
  // ones, is not `complete`: it lists those of its first `listed_cells` cells, without their
  // counts.
  std::vector<Value> values;
  int64_t listed_cells = 0;
  bool complete = true;
};

// Gives a survey for each of `columns`, none of which is nested. Reads nothing if there are none.
absl::StatusOr<std::vector<ColumnSurvey>> SurveyColumns(const io::Source& source,
                                                        const std::vector<int>& columns,
                                                        const Progress& progress);

}  // namespace ballast::table
