// These rules give a role to a column that the options do not name. docs/reference/data.md states
// them for users. Oversampling blanks identifiers and copies categories and dates, and the rules
// are chosen so that this changes no column's role.

#pragma once

#include <cstdint>

#include "absl/status/statusor.h"
#include "arrow/type_fwd.h"

#include "core/table/columns.h"
#include "core/table/roles/survey.h"
#include "core/table/rows.h"

namespace ballast::table {

// Returns false if the first rows already show that a column of numbers is a quantity, so that it
// needs no survey. The whole table has `rows` rows.
absl::StatusOr<bool> MayBeNoQuantity(const Rows& first, int column, int64_t rows);

struct RoleGuess {
  Role role = Role::kNumeric;
  // If true, the column is an identifier only because its values count the rows.
  bool is_counter = false;
  // If true, the column holds numbers, except for cells such as `facts.odd` of its survey.
  bool has_stray_cells = false;
};

// Returns the role of a column of numbers or text. `is_declared_text` says that the file or the
// reader declares it as text or categories, however much it looks like numbers.
RoleGuess GuessRole(const arrow::Field& field, const ColumnSurvey& survey, bool is_declared_text);

// Returns whether a label of text has stray cells, in the sense of RoleGuess::has_stray_cells.
bool LabelHasStrayCells(const ColumnSurvey& survey);

}  // namespace ballast::table
