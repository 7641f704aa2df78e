#include "core/io/delta/column_mapping.h"

#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "arrow/array/array_base.h"
#include "arrow/array/util.h"
#include "arrow/compute/cast.h"
#include "arrow/type.h"
#include "arrow/type_traits.h"
#include "arrow/util/key_value_metadata.h"

#include "base/status_macros.h"
#include "base/text.h"
#include "core/io/arrow_pointers.h"
#include "core/io/arrow_status.h"
#include "core/io/columnar/plain_types.h"

namespace ballast::io::delta {
namespace {

// Where Arrow puts the id of a Parquet field.
constexpr char kFieldIdKey[] = "PARQUET:field_id";

// Types of one kind differ only in width or layout, and the first of each stands for them all.
arrow::Type::type KindOf(arrow::Type::type id) {
  if (arrow::is_numeric(id) || arrow::is_decimal(id)) return arrow::Type::INT8;
  if (arrow::is_base_binary_like(id)) return arrow::Type::STRING;
  if (id == arrow::Type::DATE64 || id == arrow::Type::TIMESTAMP) return arrow::Type::DATE32;
  if (id == arrow::Type::LARGE_LIST || id == arrow::Type::FIXED_SIZE_LIST) return arrow::Type::LIST;
  return id;
}

// `by_position` is for the children of lists and maps, whose names are up to the writer.
absl::StatusOr<ColumnMapping> MapColumn(const Column& column, const arrow::FieldVector& stored,
                                        int position, bool by_position = false) {
  ColumnMapping mapping = {.position = position, .type = column.field->type()};
  const std::shared_ptr<arrow::DataType> type = PlainType(stored[position]->type());
  if (type->id() == arrow::Type::NA) return ColumnMapping{.type = mapping.type};
  if (KindOf(type->id()) != KindOf(mapping.type->id())) {
    return absl::InvalidArgumentError(absl::StrCat(
        "it is stored as ", type->ToString(), ", but the log says ", mapping.type->ToString()));
  }
  if (type->id() == arrow::Type::STRUCT && !by_position) {
    ASSIGN_OR_RETURN(mapping.children, MapColumns(column.children, type->fields()));
    return mapping;
  }
  for (int i = 0; i < std::ssize(column.children); ++i) {
    ASSIGN_OR_RETURN(mapping.children.emplace_back(), MapColumn(column.children[i], type->fields(),
                                                                i, type->id() == arrow::Type::MAP));
  }
  return mapping;
}

}  // namespace

absl::StatusOr<std::vector<ColumnMapping>> MapColumns(std::span<const Column> columns,
                                                      const arrow::FieldVector& stored) {
  // Delta's names are the same in any case.
  absl::flat_hash_map<std::string, int> by_name;
  absl::flat_hash_map<std::string, int> by_id;
  for (int i = 0; i < std::ssize(stored); ++i) {
    by_name.emplace(absl::AsciiStrToLower(stored[i]->name()), i);
    const auto metadata = stored[i]->metadata();
    const int key = metadata ? metadata->FindKey(kFieldIdKey) : -1;
    if (key >= 0) by_id.emplace(metadata->value(key), i);
  }
  std::vector<ColumnMapping> mappings;
  std::vector<const Column*> takers(stored.size());
  for (const Column& column : columns) {
    if (column.id && by_id.empty()) {
      return absl::InvalidArgumentError(
          "the table maps its columns by id, but this file has no field ids");
    }
    const auto& positions = column.id ? by_id : by_name;
    const auto found = positions.find(column.id ? absl::StrCat(*column.id)
                                                : absl::AsciiStrToLower(column.physical_name));
    // The log has the values of a partition column, even if the file has them too.
    if (column.is_partition || found == positions.end()) {
      mappings.push_back({.type = column.field->type()});
      continue;
    }
    if (const Column* other = std::exchange(takers[found->second], &column)) {
      return absl::InvalidArgumentError(
          absl::StrCat("the Delta log is damaged (it maps both ", Quoted(other->field->name()),
                       " and ", Quoted(column.field->name()), " to one stored column)"));
    }
    absl::StatusOr<ColumnMapping> mapping = MapColumn(column, stored, found->second);
    if (!mapping.ok()) {
      return Within(absl::StrCat("column ", Quoted(column.field->name())), mapping.status());
    }
    mappings.push_back(*std::move(mapping));
  }
  return mappings;
}

absl::StatusOr<ArrayPointer> ToTableType(const ColumnMapping& mapping, ArrayPointer stored) {
  if (!arrow::is_nested(mapping.type->id())) {
    if (stored->type()->Equals(*mapping.type)) return stored;
    arrow::compute::CastOptions options = arrow::compute::CastOptions::Safe();
    options.allow_time_truncate = true;  // Delta's timestamps end at the microsecond.
    return FromArrow(arrow::compute::Cast(*stored, mapping.type, options));
  }
  if (stored->type_id() != mapping.type->id()) {
    ASSIGN_OR_RETURN(
        stored, FromArrow(arrow::compute::Cast(*stored, arrow::list(stored->type()->field(0)))));
  }
  // The nulls and the offsets stay as they are, and only the children change.
  const std::shared_ptr<arrow::ArrayData> data = stored->data()->Copy();
  const arrow::ArrayDataVector children = std::exchange(data->child_data, {});
  data->type = mapping.type;
  const int64_t length = children.empty() ? data->offset + data->length : children.front()->length;
  for (const ColumnMapping& child : mapping.children) {
    ASSIGN_OR_RETURN(const ArrayPointer cells,
                     child.position
                         ? ToTableType(child, arrow::MakeArray(children[*child.position]))
                         : FromArrow(arrow::MakeArrayOfNull(child.type, length)));
    data->child_data.push_back(cells->data());
  }
  return arrow::MakeArray(data);
}

}  // namespace ballast::io::delta
