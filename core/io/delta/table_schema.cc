#include "core/io/delta/table_schema.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "arrow/type.h"
#include "nlohmann/json.hpp"

#include "base/status_macros.h"
#include "base/text.h"
#include "core/io/arrow_status.h"
#include "core/io/delta/actions.h"
#include "core/io/limits.h"

namespace ballast::io::delta {
namespace {

using nlohmann::json;
using TypePointer = std::shared_ptr<arrow::DataType>;

absl::Status UnknownType(std::string_view name) {
  return absl::InvalidArgumentError(
      absl::StrCat("Ballast does not read the Delta type ", Quoted(name),
                   "; save the other columns to a new table or folder"));
}

absl::StatusOr<TypePointer> PrimitiveType(std::string_view name) {
  const std::pair<std::string_view, TypePointer> types[] = {
      {"string", arrow::utf8()},
      {"long", arrow::int64()},
      {"integer", arrow::int32()},
      {"short", arrow::int16()},
      {"byte", arrow::int8()},
      {"float", arrow::float32()},
      {"double", arrow::float64()},
      {"boolean", arrow::boolean()},
      {"binary", arrow::binary()},
      {"date", arrow::date32()},
      {"timestamp", arrow::timestamp(arrow::TimeUnit::MICRO, "UTC")},
      {"timestamp_ntz", arrow::timestamp(arrow::TimeUnit::MICRO)}};
  for (const auto& [known, type] : types) {
    if (name == known) return type;
  }
  std::string_view digits = name;
  if (absl::ConsumePrefix(&digits, "decimal(") && absl::ConsumeSuffix(&digits, ")")) {
    const std::pair<std::string_view, std::string_view> sizes = absl::StrSplit(digits, ',');
    int precision = 0;
    int scale = 0;
    if (absl::SimpleAtoi(sizes.first, &precision) && absl::SimpleAtoi(sizes.second, &scale) &&
        scale >= 0 && scale <= precision) {
      return FromArrow(arrow::Decimal128Type::Make(precision, scale));
    }
  }
  return UnknownType(name);
}

Column MakeColumn(const std::string& name, const TypePointer& type, std::vector<Column> children) {
  return {
      .field = arrow::field(name, type), .physical_name = name, .children = std::move(children)};
}

arrow::FieldVector FieldsOf(const std::vector<Column>& columns) {
  arrow::FieldVector fields;
  fields.reserve(columns.size());
  for (const Column& column : columns) fields.push_back(column.field);
  return fields;
}

// Its methods throw nlohmann's exceptions.
class SchemaParser {
 public:
  explicit SchemaParser(MappingMode mode) : mode_(mode) {}

  absl::StatusOr<std::vector<Column>> Fields(const json& struct_type, int depth) const {
    std::vector<Column> columns;
    for (const json& field : struct_type.at("fields").get_ref<const json::array_t&>()) {
      if (field.at("type") == "void") continue;
      const auto name = field.at("name").get<std::string>();
      absl::StatusOr<Column> column = Parse(name, field.at("type"), depth);
      RETURN_IF_ERROR(Within(absl::StrCat("column ", Quoted(name)), column.status()));
      if (mode_ != MappingMode::kNone) {
        const json& metadata = field.at("metadata");
        column->physical_name = metadata.at("delta.columnMapping.physicalName").get<std::string>();
        if (mode_ == MappingMode::kId) {
          column->id = IntegerOf(metadata.at("delta.columnMapping.id"));
        }
      }
      columns.push_back(*std::move(column));
    }
    return columns;
  }

 private:
  absl::StatusOr<Column> Parse(const std::string& name, const json& type, int depth) const {
    if (depth > kMaxNesting) {
      return absl::OutOfRangeError(
          absl::StrCat("it is nested deeper than the limit of ", kMaxNesting));
    }
    if (type.is_string()) {
      ASSIGN_OR_RETURN(const TypePointer primitive, PrimitiveType(type.get<std::string>()));
      return MakeColumn(name, primitive, {});
    }
    const auto kind = type.at("type").get<std::string>();
    if (kind == "udt") {
      // Such a type, as Spark's Vector is, stores its own fields by their plain names.
      return SchemaParser(MappingMode::kNone).Parse(name, type.at("sqlType"), depth + 1);
    }
    if (kind == "struct") {
      ASSIGN_OR_RETURN(std::vector<Column> fields, Fields(type, depth + 1));
      const TypePointer whole = arrow::struct_(FieldsOf(fields));
      return MakeColumn(name, whole, std::move(fields));
    }
    if (kind == "array") {
      ASSIGN_OR_RETURN(const Column element, Parse("element", type.at("elementType"), depth + 1));
      return MakeColumn(name, arrow::list(element.field), {element});
    }
    if (kind != "map") return UnknownType(kind);
    ASSIGN_OR_RETURN(Column key, Parse("key", type.at("keyType"), depth + 2));
    ASSIGN_OR_RETURN(const Column value, Parse("value", type.at("valueType"), depth + 2));
    key.field = key.field->WithNullable(false);
    const auto map = std::make_shared<arrow::MapType>(key.field, value.field);
    return MakeColumn(name, map, {{.field = map->value_field(), .children = {key, value}}});
  }

  const MappingMode mode_;
};

absl::StatusOr<std::vector<Column>> ParseColumns(std::string_view json_text, MappingMode mode) {
  try {
    return SchemaParser(mode).Fields(json::parse(json_text), 0);
  } catch (const json::exception& error) {
    return absl::InvalidArgumentError(
        absl::StrCat("the schema in the Delta log is damaged (", error.what(), ")"));
  }
}

}  // namespace

absl::StatusOr<std::vector<Column>> ParseSchema(std::string_view json_text,
                                                const std::vector<std::string>& partition_columns,
                                                MappingMode mode) {
  ASSIGN_OR_RETURN(std::vector<Column> columns, ParseColumns(json_text, mode));
  if (columns.empty()) return absl::InvalidArgumentError("the table has no columns");
  if (std::ssize(columns) > kMaxColumns) {
    return absl::OutOfRangeError(
        absl::StrCat(columns.size(), " columns are over the limit of ", kMaxColumns));
  }
  for (const std::string& name : partition_columns) {
    // No two names of a Delta table differ only in case.
    const auto column = std::ranges::find_if(columns, [&](const Column& one) {
      return absl::EqualsIgnoreCase(one.field->name(), name);
    });
    if (column == columns.end()) {
      return absl::InvalidArgumentError(absl::StrCat(
          "the Delta log is damaged (its schema lacks the partition column ", Quoted(name), ")"));
    }
    column->is_partition = true;
  }
  return columns;
}

}  // namespace ballast::io::delta
