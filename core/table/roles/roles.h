// The rules that give a role to a column that the options do not name. docs/reference/data.md
// states them for users. They are such that oversampling, which blanks identifiers and copies
// categories and dates, leaves each column its role.

#pragma once

#include <cstdint>

#include "absl/status/statusor.h"
#include "arrow/type_fwd.h"

#include "core/table/columns.h"
#include "core/table/roles/survey.h"
#include "core/table/rows.h"

namespace ballast::table {

// False if the first rows of a table of `rows` rows show that a column of numbers is a quantity,
// which spares it the survey.
absl::StatusOr<bool> MayBeNoQuantity(const Rows& first, int column, int64_t rows);

struct RoleGuess {
  Role role = Role::kNumeric;
  // Whether the column is an identifier only because its values count the rows.
  bool is_counter = false;
  // Whether the column is one of numbers, but for cells such as `facts.odd` of its survey.
  bool has_stray_cells = false;
};

// For a column of numbers or text. `is_declared_text` says that its file or its reader calls it
// text or categories, however much it looks like numbers.
RoleGuess GuessRole(const arrow::Field& field, const ColumnSurvey& survey, bool is_declared_text);

// RoleGuess::has_stray_cells, for a label of text.
bool LabelHasStrayCells(const ColumnSurvey& survey);

}  // namespace ballast::table
