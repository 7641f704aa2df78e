#include "core/io/columnar/stored_schema.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "arrow/extension_type.h"
#include "arrow/type.h"
#include "arrow/type_traits.h"
#include "arrow/util/key_value_metadata.h"
#include "nlohmann/json.hpp"

#include "core/io/columns/vectors.h"
#include "core/io/reader.h"

namespace ballast::io {
namespace {

// Spark writes the members of an object in a fixed order, and so does this.
using SparkJson = nlohmann::ordered_json;

constexpr char kSparkKey[] = "org.apache.spark.sql.parquet.row.metadata";
// What follows the last field in the text of a schema.
constexpr std::string_view kSparkEnd = "]}";

std::string SparkText(const SparkJson& value) {
  return value.dump(/*indent=*/-1, ' ', /*ensure_ascii=*/false,
                    SparkJson::error_handler_t::replace);
}

SparkJson SparkField(const std::string& name, SparkJson type, bool nullable = true) {
  return {{"name", name},
          {"type", std::move(type)},
          {"nullable", nullable},
          {"metadata", SparkJson::object()}};
}

SparkJson SparkStruct(SparkJson::array_t fields) {
  return {{"type", "struct"}, {"fields", std::move(fields)}};
}

SparkJson SparkArray(SparkJson element, bool nullable) {
  return {{"type", "array"}, {"elementType", std::move(element)}, {"containsNull", nullable}};
}

SparkJson SparkVector() {
  return {{"type", "udt"},
          {"class", "org.apache.spark.ml.linalg.VectorUDT"},
          {"pyClass", "pyspark.ml.linalg.VectorUDT"},
          {"sqlType", SparkStruct({SparkField("type", "byte", /*nullable=*/false),
                                   SparkField("size", "integer"),
                                   SparkField("indices", SparkArray("integer", false)),
                                   SparkField("values", SparkArray("double", false))})}};
}

SparkJson SparkStructOf(const arrow::FieldVector& fields);

// Null for a type that Spark does not have.
SparkJson SparkType(const arrow::DataType& type) {
  switch (type.id()) {
    case arrow::Type::BOOL:
      return "boolean";
    case arrow::Type::INT8:
      return "byte";
    case arrow::Type::INT16:
      return "short";
    case arrow::Type::INT32:
      return "integer";
    case arrow::Type::INT64:
      return "long";
    case arrow::Type::FLOAT:
      return "float";
    case arrow::Type::DOUBLE:
      return "double";
    case arrow::Type::STRING:
      return "string";
    case arrow::Type::BINARY:
      return "binary";
    case arrow::Type::DATE32:
      return "date";
    case arrow::Type::DECIMAL128: {
      const auto& decimal = static_cast<const arrow::DecimalType&>(type);
      return absl::StrCat("decimal(", decimal.precision(), ",", decimal.scale(), ")");
    }
    case arrow::Type::TIMESTAMP: {
      const auto& time = static_cast<const arrow::TimestampType&>(type);
      if (time.unit() == arrow::TimeUnit::NANO) return nullptr;
      return time.timezone().empty() ? "timestamp_ntz" : "timestamp";
    }
    case arrow::Type::LIST: {
      SparkJson element = SparkType(*type.field(0)->type());
      if (element.is_null()) return nullptr;
      return SparkArray(std::move(element), /*nullable=*/true);
    }
    case arrow::Type::MAP: {
      const auto& map = static_cast<const arrow::MapType&>(type);
      const SparkJson key = SparkType(*map.key_type());
      const SparkJson value = SparkType(*map.item_type());
      if (key.is_null() || value.is_null()) return nullptr;
      return {{"type", "map"}, {"keyType", key}, {"valueType", value}, {"valueContainsNull", true}};
    }
    case arrow::Type::STRUCT:
      return IsVector(type) ? SparkVector() : SparkStructOf(type.fields());
    default:
      return nullptr;
  }
}

// Null if there are no fields, or if Spark does not have the type of one.
SparkJson SparkStructOf(const arrow::FieldVector& fields) {
  SparkJson::array_t described;
  for (const auto& field : fields) {
    SparkJson type = SparkType(*field->type());
    if (type.is_null()) return nullptr;
    described.push_back(SparkField(field->name(), std::move(type)));
  }
  if (described.empty()) return nullptr;
  return SparkStruct(std::move(described));
}

// Spark's JSON for `fields`, given that for the first `known`. Empty if it cannot be made, which
// leaves Spark to read the types from the file. The given text is not parsed and printed again,
// since that would respell the numbers and the escapes in its columns' metadata.
std::string SparkSchema(std::string_view given, size_t known, const arrow::FieldVector& fields) {
  if (known == fields.size()) return std::string(given);
  const SparkJson added = SparkStructOf({fields.begin() + known, fields.end()});
  if (added.is_null()) return "";
  std::string text = SparkText(added);
  if (known == 0) return text;
  const std::string start(absl::StripSuffix(SparkText(SparkStruct({})), kSparkEnd));
  if (!given.starts_with(start) || !absl::ConsumeSuffix(&given, kSparkEnd)) return "";
  return absl::StrCat(given, ",", absl::StripPrefix(text, start));
}

}  // namespace

std::shared_ptr<arrow::Schema> WithoutSparkSchema(const arrow::Schema& schema) {
  if (!schema.metadata()) return schema.RemoveMetadata();
  const auto metadata = schema.metadata()->Copy();
  metadata->Delete(kSparkKey).ok();
  return schema.WithMetadata(metadata);
}

std::shared_ptr<arrow::Schema> StoredSchema(const SinkOptions& options) {
  arrow::FieldVector fields = options.schema->fields();
  const auto stored = options.source ? options.source->info().stored_schema : nullptr;
  const auto metadata = options.schema->metadata() ? options.schema->metadata()->Copy()
                                                   : arrow::key_value_metadata({}, {});
  // The first part's account of its columns is wrong if another part has widened their numbers.
  bool is_widened = false;
  for (int i = 0; stored && i < stored->num_fields(); ++i) {
    is_widened |= arrow::is_numeric(*stored->field(i)->type()) &&
                  !stored->field(i)->type()->Equals(fields[i]->type());
  }
  const std::string given = stored && !is_widened ? metadata->Get(kSparkKey).ValueOr("") : "";
  const bool has_vectors = std::ranges::any_of(fields, [](const auto& field) {
    return field->type()->id() == arrow::Type::STRUCT && IsVector(*field->type());
  });
  const std::string spark =
      has_vectors || !given.empty()
          ? SparkSchema(given, given.empty() ? 0 : stored->num_fields(), fields)
          : "";
  (spark.empty() ? metadata->Delete(kSparkKey) : metadata->Set(kSparkKey, spark)).ok();

  for (int i = 0; stored && i < stored->num_fields(); ++i) {
    const std::shared_ptr<arrow::DataType>& type = stored->field(i)->type();
    const auto* extension = dynamic_cast<const arrow::ExtensionType*>(type.get());
    if (extension && extension->storage_type()->Equals(fields[i]->type())) {
      fields[i] = fields[i]->WithType(type);
    }
    const auto* dictionary = dynamic_cast<const arrow::DictionaryType*>(type.get());
    if (dictionary && dictionary->value_type()->Equals(fields[i]->type())) {
      // Parquet keeps values in the order that they come, so any other order is lost.
      fields[i] =
          fields[i]->WithType(arrow::dictionary(dictionary->index_type(), fields[i]->type()));
    }
  }
  return arrow::schema(std::move(fields), metadata);
}

}  // namespace ballast::io
