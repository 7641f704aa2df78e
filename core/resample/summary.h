// These structures tell the caller what a plan does to the table.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/resample/options.h"
#include "core/table/columns.h"

namespace ballast::resample {

// Why a column is the label.
enum class LabelReason {
  kRequested,
  kFormat,  // The file's format marks it.
  kName,    // It is called label, class, target or y.
  kLast,
};

struct ClassSummary {
  int64_t rows_after() const { return rows_before + rows_added - rows_removed; }

  std::string label;
  int64_t rows_before = 0;
  int64_t rows_added = 0;    // Before cleaning. A row with several labels counts for each.
  int64_t rows_removed = 0;  // By cleaning, of original and new rows alike.
  // This method made its new rows. It is "smote" if the method asked for found no base, and empty
  // if the class has no new rows.
  std::string method;
  // This is the most neighbours that a base had to choose from. It is 0 if rows are copied or none
  // are made.
  int k = 0;
  // If the class is a range of a numeric label, these are its lowest and its highest value.
  std::optional<std::pair<double, double>> range;
};

struct ColumnSummary {
  std::string name;
  table::Role role = table::Role::kNumeric;
  int64_t missing_cells = 0;  // Among the parents, if it is a feature and distances are measured.
  std::vector<double> codes;  // As in Domain. None for a vector.
};

// Rows of a share that are also consecutive among the new rows of the undivided job.
struct Run {
  int64_t position = 0;  // Of the first, among those.
  int64_t rows = 0;
};

// What a plan does. The added rows of a share are only its own.
struct Summary {
  int64_t rows_in = 0;
  int64_t rows_unlabelled = 0;  // Among rows_in. They pass through.
  int64_t rows_added = 0;       // Before cleaning.
  int64_t rows_removed = 0;     // By cleaning, of original and new rows alike.
  int64_t rows_out = 0;         // What the output holds: no originals if synthetic_only.

  std::string label;  // The column's name.
  LabelReason label_reason = LabelReason::kLast;
  std::vector<ClassSummary> classes;   // In order of first appearance, as their new rows are.
  std::vector<ColumnSummary> columns;  // Of the input.
  Categories categories = Categories::kParent;  // The rule in effect.
  std::optional<table::Scaling> scaling;  // Unset where columns are standardised beside vectors.

  int64_t bases_searched = 0;   // The job looked for the neighbours of this many bases.
  std::string method;           // That of the whole job, once the table has settled it.
  std::optional<double> ratio;  // As the options give it.
  std::vector<Run> runs;  // These cover the output of a share, in order. Other jobs have none.
};

}  // namespace ballast::resample
