#include "core/io/columnar/stored_schema.h"

#include <algorithm>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "arrow/extension_type.h"
#include "arrow/type.h"
#include "arrow/type_traits.h"
#include "arrow/util/key_value_metadata.h"

#include "core/io/columns/vectors.h"
#include "core/io/json_lines/json_string.h"
#include "core/io/reader.h"

namespace ballast::io {
namespace {

constexpr char kSparkKey[] = "org.apache.spark.sql.parquet.row.metadata";
constexpr std::string_view kSparkStart = R"({"type":"struct","fields":[)";
constexpr std::string_view kSparkEnd = "]}";
constexpr std::string_view kSparkVector =
    R"({"type":"udt","class":"org.apache.spark.ml.linalg.VectorUDT",)"
    R"("pyClass":"pyspark.ml.linalg.VectorUDT","sqlType":{"type":"struct","fields":[)"
    R"({"name":"type","type":"byte","nullable":false,"metadata":{}},)"
    R"({"name":"size","type":"integer","nullable":true,"metadata":{}},)"
    R"({"name":"indices","type":{"type":"array","elementType":"integer","containsNull":false},)"
    R"("nullable":true,"metadata":{}},)"
    R"({"name":"values","type":{"type":"array","elementType":"double","containsNull":false},)"
    R"("nullable":true,"metadata":{}}]}})";

std::string SparkSchema(std::string_view given, size_t known, const arrow::FieldVector& fields);

// Empty for a type that Spark does not have.
std::string SparkType(const arrow::DataType& type) {
  switch (type.id()) {
    case arrow::Type::BOOL:
      return R"("boolean")";
    case arrow::Type::INT8:
      return R"("byte")";
    case arrow::Type::INT16:
      return R"("short")";
    case arrow::Type::INT32:
      return R"("integer")";
    case arrow::Type::INT64:
      return R"("long")";
    case arrow::Type::FLOAT:
      return R"("float")";
    case arrow::Type::DOUBLE:
      return R"("double")";
    case arrow::Type::STRING:
      return R"("string")";
    case arrow::Type::BINARY:
      return R"("binary")";
    case arrow::Type::DATE32:
      return R"("date")";
    case arrow::Type::DECIMAL128: {
      const auto& decimal = static_cast<const arrow::DecimalType&>(type);
      return absl::StrCat("\"decimal(", decimal.precision(), ",", decimal.scale(), ")\"");
    }
    case arrow::Type::TIMESTAMP: {
      const auto& time = static_cast<const arrow::TimestampType&>(type);
      if (time.unit() == arrow::TimeUnit::NANO) return "";
      return time.timezone().empty() ? R"("timestamp_ntz")" : R"("timestamp")";
    }
    case arrow::Type::LIST: {
      const std::string element = SparkType(*type.field(0)->type());
      if (element.empty()) return "";
      return absl::StrCat(R"({"type":"array","elementType":)", element, R"(,"containsNull":true})");
    }
    case arrow::Type::MAP: {
      const auto& map = static_cast<const arrow::MapType&>(type);
      const std::string key = SparkType(*map.key_type());
      const std::string value = SparkType(*map.item_type());
      if (key.empty() || value.empty()) return "";
      return absl::StrCat(R"({"type":"map","keyType":)", key, R"(,"valueType":)", value,
                          R"(,"valueContainsNull":true})");
    }
    case arrow::Type::STRUCT:
      return IsVector(type) ? std::string(kSparkVector) : SparkSchema("", 0, type.fields());
    default:
      return "";
  }
}

// Spark's JSON for `fields`, given that for the first `known`. Empty if it cannot be made, which
// leaves Spark to read the types from the file.
std::string SparkSchema(std::string_view given, size_t known, const arrow::FieldVector& fields) {
  if (known == fields.size()) return std::string(given);
  if (known > 0 && (!given.starts_with(kSparkStart) || !absl::ConsumeSuffix(&given, kSparkEnd))) {
    return "";
  }
  std::string json(known > 0 ? given : kSparkStart);
  for (size_t i = known; i < fields.size(); ++i) {
    const std::string type = SparkType(*fields[i]->type());
    if (type.empty()) return "";
    absl::StrAppend(&json, i > 0 ? "," : "", R"({"name":)", JsonString(fields[i]->name()),
                    R"(,"type":)", type, R"(,"nullable":true,"metadata":{}})");
  }
  return absl::StrCat(json, kSparkEnd);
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
  const bool has_vectors = std::ranges::any_of(
      fields, [](const auto& field) { return SparkType(*field->type()) == kSparkVector; });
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
