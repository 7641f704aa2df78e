// These functions find the columns that a user names, and choose the label.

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

// Says what a column's type can hold. A dictionary has the kind of its values.
enum class Kind {
  kNumber,  // The cells are integers, floats or decimals.
  kBoolean,
  kText,
  kVector,  // Each cell holds several numbers, dense or sparse.
  kOther,   // This covers dates, times, other nested values, and the null type.
};

Kind KindOf(const arrow::DataType& type);

// Returns whether cells of this type have parts, so that they can be neither labels nor categories.
bool IsNested(const arrow::DataType& type);

enum class Role {
  kNumeric,      // The column is a feature that holds numbers or vectors.
  kCategorical,  // The column is a feature whose values are compared only for equality.
  kIdentifier,   // The column names a row or a thing such as a customer, and is not a feature.
  kCarried,      // The column is copied with its row, and is not a feature.
  kGroup,
  kWeight,
  kLabel,
};

// Returns "numeric", "categorical" and so on.
std::string_view RoleName(Role role);

// Returns the index of the column that a user means. `name` is tried as an exact name, then as a
// position from 1, and then as a name in another letter case or Unicode form. The error lists the
// columns, and calls this one `purpose`, such as "label".
absl::StatusOr<int> FindColumn(const arrow::Schema& schema, std::string_view name,
                               std::string_view purpose);

// Returns the label column. That is `requested`, unless it is empty. The fallbacks are the format's
// own label, then a column called label, class, target or y in any letter case, and then the last
// column that is not lineage. It fails if the column holds nested values or sets of labels.
absl::StatusOr<int> ChooseLabel(const arrow::Schema& schema, std::string_view requested,
                                std::optional<int> format_label);

// Holds the roles that a user has given to columns. Each column is named as FindColumn expects.
struct RoleOptions {
  std::vector<std::string> carry;
  std::vector<std::string> categorical;
  std::vector<std::string> identifiers;
  std::vector<std::string> numeric;
  std::string group;   // This is empty if there is no group column.
  std::string weight;  // This is empty if there is no weight column.
};

// Holds, for each column, the role that the user gave it, if any. StateRoles fails in the same
// cases as DeclaredRoles.
using StatedRoles = std::vector<std::optional<Role>>;
absl::StatusOr<StatedRoles> StateRoles(const arrow::Schema& schema, std::optional<int> label,
                                       const RoleOptions& options);

// Returns each column's role as far as the options and the types tell, without reading any rows.
// Numbers and vectors are numeric, text and booleans are categorical, and the rest are carried. It
// fails if the options name a column that is absent, give a column two roles, or give it a role
// that its type cannot have. Jobs take their roles from Interpret, which also looks at the values.
absl::StatusOr<std::vector<Role>> DeclaredRoles(const arrow::Schema& schema,
                                                std::optional<int> label,
                                                const RoleOptions& options);

}  // namespace ballast::table
