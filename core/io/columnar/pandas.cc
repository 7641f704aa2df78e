#include "core/io/columnar/pandas.h"

#include <memory>
#include <utility>

#include "arrow/array/array_binary.h"
#include "arrow/array/array_nested.h"
#include "arrow/io/memory.h"
#include "arrow/json/reader.h"
#include "arrow/table.h"
#include "arrow/type.h"
#include "arrow/util/key_value_metadata.h"

namespace ballast::io {
namespace {

// The value under `key` in a JSON object, as an array of one, or null unless it is of that type.
std::shared_ptr<arrow::Array> ReadValue(const std::string& json, std::string key,
                                        std::shared_ptr<arrow::DataType> type) {
  auto read = arrow::json::ReadOptions::Defaults();
  read.use_threads = false;
  read.block_size = json.size() + 1;
  auto parse = arrow::json::ParseOptions::Defaults();
  parse.explicit_schema = arrow::schema({arrow::field(std::move(key), std::move(type))});
  parse.unexpected_field_behavior = arrow::json::UnexpectedFieldBehavior::Ignore;
  const auto reader = arrow::json::TableReader::Make(
      arrow::default_memory_pool(), arrow::io::BufferReader::FromString(json), read, parse);
  if (!reader.ok()) return nullptr;
  const auto table = (*reader)->Read();
  if (!table.ok() || (*table)->num_rows() != 1) return nullptr;
  return (*table)->column(0)->chunk(0);
}

// The same for the elements of a list.
std::shared_ptr<arrow::Array> ReadList(const std::string& json, std::string key,
                                       std::shared_ptr<arrow::DataType> element) {
  const auto list = ReadValue(json, std::move(key), arrow::list(std::move(element)));
  return list ? static_cast<const arrow::ListArray&>(*list).values() : nullptr;
}

std::string TextAt(const arrow::Array& texts, int64_t i) {
  return static_cast<const arrow::StringArray&>(texts).GetString(i);
}

}  // namespace

PandasColumns PandasColumns::Of(const arrow::Schema& schema) {
  PandasColumns found;
  const std::string json = schema.metadata() ? schema.metadata()->Get("pandas").ValueOr("") : "";
  if (json.empty()) return found;

  // An index that is a plain range has no column, and is described by an object instead of a name.
  if (const auto names = ReadList(json, "index_columns", arrow::utf8())) {
    for (int64_t i = 0; i < names->length(); ++i) found.index.insert(TextAt(*names, i));
  }
  const auto column = arrow::struct_(
      {arrow::field("field_name", arrow::utf8()), arrow::field("pandas_type", arrow::utf8())});
  if (const auto columns = ReadList(json, "columns", column)) {
    const arrow::ArrayVector& parts = static_cast<const arrow::StructArray&>(*columns).fields();
    for (int64_t i = 0; i < columns->length(); ++i) {
      if (TextAt(*parts[1], i) == "categorical") found.categorical.insert(TextAt(*parts[0], i));
    }
  }
  return found;
}

bool HoldsPandasPeriods(const arrow::Field& field) {
  return field.metadata() &&
         field.metadata()->Get("ARROW:extension:name").ValueOr("") == "pandas.period";
}

std::string PandasFrequency(const arrow::Field& field) {
  const std::string json = field.metadata()->Get("ARROW:extension:metadata").ValueOr("");
  const auto frequency = ReadValue(json, "freq", arrow::utf8());
  return frequency ? TextAt(*frequency, 0) : "";
}

}  // namespace ballast::io
