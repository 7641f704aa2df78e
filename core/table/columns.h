// Which column is which.

#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "arrow/type_fwd.h"

#include "base/thread_pool.h"
#include "core/table/rows.h"

namespace ballast::table {

// What a column's type can hold. A dictionary is of the kind of its values.
enum class Kind {
  kNumber,  // Integers, floats and decimals.
  kBoolean,
  kText,
  kVector,  // Several numbers in each cell, dense or sparse.
  kOther,   // Dates, times, other nested values, and the null type.
};

Kind KindOf(const arrow::DataType& type);

// Whether cells of this type have parts, so that they can be neither labels nor categories.
bool IsNested(const arrow::DataType& type);

enum class Role {
  kNumeric,      // A feature: a number or a vector.
  kCategorical,  // A feature whose values are only equal or not.
  kIdentifier,   // Names its row, or a thing such as a customer, so it is no feature.
  kCarried,      // Travels with its row, but is no feature.
  kGroup,
  kWeight,
  kLabel,
};

// "numeric", "categorical" and so on.
std::string_view RoleName(Role role);

// The index of the column that a user means by a name, or else a 1-based position, or else a name
// in another letter case or Unicode form. The error lists the columns, and calls this one
// `purpose`, such as "label".
absl::StatusOr<int> FindColumn(const arrow::Schema& schema, std::string_view name,
                               std::string_view purpose);

// The label column: `requested` unless that is empty, else the format's own, else one called label,
// class, target or y in any letter case, else the last that is not lineage. Fails if that column
// holds nested values.
absl::StatusOr<int> ChooseLabel(const arrow::Schema& schema, std::string_view requested,
                                std::optional<int> format_label);

// What a user says of the columns, each as FindColumn takes it.
struct RoleOptions {
  std::vector<std::string> carry;
  std::vector<std::string> categorical;
  std::vector<std::string> identifiers;
  std::vector<std::string> numeric;
  std::string group;   // Empty for none.
  std::string weight;  // Empty for none.
};

// For each column, the role that the user gave it, if any. Fails as DeclaredRoles does.
using StatedRoles = std::vector<std::optional<Role>>;
absl::StatusOr<StatedRoles> StateRoles(const arrow::Schema& schema, std::optional<int> label,
                                       const RoleOptions& options);

// Each column's role as far as the options and types tell, which needs no rows: numbers and vectors
// are numeric, text and booleans categorical, and the rest carried. Fails if the options name a
// column that is absent, or give one two roles or a role that its type cannot have. Jobs take
// their roles from Interpret, which also looks at the values.
absl::StatusOr<std::vector<Role>> DeclaredRoles(const arrow::Schema& schema,
                                                std::optional<int> label,
                                                const RoleOptions& options);

}  // namespace ballast::table
