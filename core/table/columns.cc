#include "core/table/columns.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "arrow/type.h"
#include "arrow/type_traits.h"

#include "base/status_macros.h"
#include "base/text.h"
#include "core/io/columns/column_tags.h"
#include "core/io/columns/label_names.h"
#include "core/io/columns/vectors.h"
#include "core/io/text/unicode.h"
#include "core/table/lineage.h"
#include "core/table/messages.h"

namespace ballast::table {
namespace {

arrow::Type::type ValueType(const arrow::DataType& type) {
  if (type.id() != arrow::Type::DICTIONARY) return type.id();
  return static_cast<const arrow::DictionaryType&>(type).value_type()->id();
}

absl::StatusOr<int> DefaultLabel(const arrow::Schema& schema) {
  for (const std::string_view name : io::kLabelNames) {
    for (int column = 0; column < schema.num_fields(); ++column) {
      if (absl::EqualsIgnoreCase(schema.field(column)->name(), name)) return column;
    }
  }
  int last = schema.num_fields() - 1;
  const auto is_bookkeeping = [](const arrow::Field& field) {
    return IsLineage(field.name()) || io::HasTag(field, io::ColumnTag::kRowIndex);
  };
  while (last > 0 && is_bookkeeping(*schema.field(last))) --last;
  if (!io::IsPartial(*schema.field(last))) return last;
  return absl::InvalidArgumentError(absl::StrCat(
      "some parts of the table lack its last column, ", Quoted(schema.field(last)->name()),
      ", which therefore may not be the label; choose one of ", ListOf(schema.field_names()),
      " with `label`"));
}

std::vector<int> FindFolded(const arrow::Schema& schema, std::string_view name) {
  const std::string folded = io::Folded(name);
  std::vector<int> named;
  for (int column = 0; column < schema.num_fields(); ++column) {
    if (io::Folded(schema.field(column)->name()) == folded) named.push_back(column);
  }
  return named;
}

Role RoleOfType(const arrow::Field& field) {
  const Kind kind = KindOf(*field.type());
  if (kind != Kind::kOther && io::HasTag(field, io::ColumnTag::kRowIndex)) return Role::kIdentifier;
  if (io::HasTag(field, io::ColumnTag::kDates) || io::HasTag(field, io::ColumnTag::kLabelSets)) {
    return Role::kCarried;
  }
  if (kind == Kind::kNumber && io::HasTag(field, io::ColumnTag::kCategories))
    return Role::kCategorical;
  if (kind == Kind::kNumber || kind == Kind::kVector) return Role::kNumeric;
  return kind == Kind::kOther ? Role::kCarried : Role::kCategorical;
}

absl::Status State(const arrow::Schema& schema, std::string_view name, Role role,
                   StatedRoles& roles) {
  ASSIGN_OR_RETURN(const int column, FindColumn(schema, name, RoleName(role)));
  const arrow::Field& field = *schema.field(column);
  if (roles[column].value_or(role) != role) {
    return absl::InvalidArgumentError(
        absl::StrCat("column ", Quoted(field.name()), " cannot have two roles, ",
                     RoleName(*roles[column]), " and ", RoleName(role)));
  }
  const Kind kind = KindOf(*field.type());
  if (role == Role::kNumeric && kind != Kind::kNumber && kind != Kind::kVector &&
      kind != Kind::kText) {
    return absl::InvalidArgumentError(
        absl::StrCat("column ", Quoted(field.name()), " is of type ", field.type()->ToString(),
                     ", so it cannot have the role numeric; store it as numbers"));
  }
  const bool may_nest =
      role == Role::kCarried || role == Role::kIdentifier || role == Role::kNumeric;
  if (!may_nest && IsNested(*field.type())) {
    return absl::InvalidArgumentError(absl::StrCat("column ", Quoted(field.name()),
                                                   " holds vectors or other nested values, so it "
                                                   "cannot have the role ",
                                                   RoleName(role)));
  }
  roles[column] = role;
  return absl::OkStatus();
}

}  // namespace

Kind KindOf(const arrow::DataType& type) {
  const arrow::Type::type id = ValueType(type);
  if (arrow::is_numeric(id) || arrow::is_decimal(id)) return Kind::kNumber;
  if (id == arrow::Type::BOOL) return Kind::kBoolean;
  if (arrow::is_base_binary_like(id) || arrow::is_binary_view_like(id)) return Kind::kText;
  return io::IsVector(type) ? Kind::kVector : Kind::kOther;
}

bool IsNested(const arrow::DataType& type) { return arrow::is_nested(ValueType(type)); }

std::string_view RoleName(Role role) {
  switch (role) {
    case Role::kNumeric:
      return "numeric";
    case Role::kCategorical:
      return "categorical";
    case Role::kIdentifier:
      return "identifier";
    case Role::kCarried:
      return "carried";
    case Role::kGroup:
      return "group";
    case Role::kWeight:
      return "weight";
    case Role::kLabel:
      return "label";
  }
  return "";
}

absl::StatusOr<int> FindColumn(const arrow::Schema& schema, std::string_view name,
                               std::string_view purpose) {
  std::vector<int> named = schema.GetAllFieldIndices(std::string(name));
  int position = 0;
  const bool is_position =
      absl::SimpleAtoi(name, &position) && position >= 1 && position <= schema.num_fields();
  if (named.empty() && is_position) return position - 1;
  if (named.empty()) named = FindFolded(schema, name);
  if (named.size() == 1) return named[0];
  if (named.size() > 1) {
    return absl::InvalidArgumentError(
        absl::StrCat(named.size(), " columns are called ", Quoted(name), "; give the ", purpose,
                     " column by its position, such as ", named[0] + 1));
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "there is no ", purpose, " column ", Quoted(name), "; give a position from 1 to ",
      schema.num_fields(), " or one of the names ", ListOf(schema.field_names())));
}

absl::StatusOr<int> ChooseLabel(const arrow::Schema& schema, std::string_view requested,
                                std::optional<int> format_label) {
  if (schema.num_fields() == 0) return absl::InvalidArgumentError("the table has no columns");
  int label = format_label.value_or(0);
  if (!requested.empty()) {
    ASSIGN_OR_RETURN(label, FindColumn(schema, requested, "label"));
  } else if (!format_label) {
    ASSIGN_OR_RETURN(label, DefaultLabel(schema));
  }
  if (io::HasTag(*schema.field(label), io::ColumnTag::kLabelSets)) {
    return absl::InvalidArgumentError(
        absl::StrCat("column ", Quoted(schema.field(label)->name()),
                     " gives a row several labels, but this job takes one class for each row"));
  }
  if (IsNested(*schema.field(label)->type())) {
    return absl::InvalidArgumentError(absl::StrCat(
        "column ", Quoted(schema.field(label)->name()),
        " holds vectors or other nested values, so it cannot be the label; choose another of ",
        ListOf(schema.field_names()), " with `label`"));
  }
  return label;
}

absl::StatusOr<StatedRoles> StateRoles(const arrow::Schema& schema, std::optional<int> label,
                                       const RoleOptions& options) {
  StatedRoles roles(schema.num_fields());
  if (label) roles[*label] = Role::kLabel;
  for (const std::string& name : options.carry) {
    RETURN_IF_ERROR(State(schema, name, Role::kCarried, roles));
  }
  for (const std::string& name : options.categorical) {
    RETURN_IF_ERROR(State(schema, name, Role::kCategorical, roles));
  }
  for (const std::string& name : options.identifiers) {
    RETURN_IF_ERROR(State(schema, name, Role::kIdentifier, roles));
  }
  for (const std::string& name : options.numeric) {
    RETURN_IF_ERROR(State(schema, name, Role::kNumeric, roles));
  }
  if (!options.group.empty()) RETURN_IF_ERROR(State(schema, options.group, Role::kGroup, roles));
  if (!options.weight.empty()) RETURN_IF_ERROR(State(schema, options.weight, Role::kWeight, roles));
  return roles;
}

absl::StatusOr<std::vector<Role>> DeclaredRoles(const arrow::Schema& schema,
                                                std::optional<int> label,
                                                const RoleOptions& options) {
  ASSIGN_OR_RETURN(const StatedRoles stated, StateRoles(schema, label, options));
  std::vector<Role> roles(stated.size());
  for (size_t i = 0; i < roles.size(); ++i) {
    roles[i] = stated[i].value_or(RoleOfType(*schema.field(i)));
  }
  return roles;
}

}  // namespace ballast::table
