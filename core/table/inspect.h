// What a table holds, as the other jobs would read it.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

#include "base/progress.h"
#include "core/table/columns.h"

namespace ballast::table {

struct Inspection {
  struct Column {
    std::string name;
    std::string type;  // Arrow's name for it, or "vector".
    Role role = Role::kCarried;
    int64_t missing = 0;  // Cells that are null or NaN.
    int64_t size = 0;     // Of the largest vector.
  };

  struct Class {
    std::string label;
    int64_t rows = 0;
  };

  std::vector<Column> columns;
  std::optional<int> label;    // Unset if none was requested and the default cannot be one.
  std::vector<Class> classes;  // Largest first. Empty if the label is not one of classes.
  std::vector<std::string> warnings;
};

// Decodes every cell, so it fails wherever a job's reading would. What Interpret would refuse
// is a warning instead, so that the rest of the table can be seen.
absl::StatusOr<Inspection> Inspect(const io::Source& source, const std::string& label,
                                   const RoleOptions& options, const Progress& progress = {});

}  // namespace ballast::table
