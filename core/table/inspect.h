// This describes what a table holds, as the other jobs would read it.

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
    std::string type;  // This is Arrow's name for the type, or "vector".
    Role role = Role::kCarried;
    int64_t missing = 0;  // This counts the cells that are null or NaN.
    int64_t size = 0;     // This is the size of the largest vector.
  };

  struct Class {
    std::string label;
    int64_t rows = 0;
  };

  std::vector<Column> columns;
  // This is unset if no label was requested and the default column cannot be one.
  std::optional<int> label;
  // The largest class comes first. This is empty if the label does not hold classes.
  std::vector<Class> classes;
  std::vector<std::string> warnings;
};

// Decodes every cell, so it fails wherever a job's reading would. What Interpret would refuse
// is a warning instead, so that the rest of the table can be seen.
absl::StatusOr<Inspection> Inspect(const io::Source& source, const std::string& label,
                                   const RoleOptions& options, const Progress& progress = {});

}  // namespace ballast::table
