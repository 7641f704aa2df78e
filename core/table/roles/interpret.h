// This is the one place where a job learns what a table's columns are. It looks at all rows of
// every class, so that each command reads a table in the same way.

#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

#include "base/progress.h"
#include "core/io/expected_table.h"
#include "core/io/source.h"
#include "core/table/columns.h"

namespace ballast::table {

struct Interpretation {
  // This has the same rows, with each label and category in its commonest spelling, unless the
  // table is read as exact text. The raw records of a text file are not changed.
  std::shared_ptr<const io::Source> source;
  // A column of text is numeric if all of its cells are numbers.
  std::vector<Role> roles;
  io::ReadRecord record;
};

// Starts from DeclaredRoles, and applies roles.h to the features that the options do not name.
// Scans the columns of text, and those of numbers that the first rows leave in doubt. Fails for a
// stray cell among numbers, for a row of totals, and for spellings that may be one value or two. If
// `doubts` is given, those errors go there instead, and the columns are left as text.
absl::StatusOr<Interpretation> Interpret(const io::Source& source, std::optional<int> label,
                                         const RoleOptions& options, const Progress& progress = {},
                                         std::vector<absl::Status>* doubts = nullptr);

}  // namespace ballast::table
