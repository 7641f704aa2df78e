#include "core/io/files/partitions.h"

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "arrow/array/builder_binary.h"
#include "arrow/compute/cast.h"
#include "arrow/record_batch.h"
#include "arrow/util/uri.h"

#include "base/status_macros.h"
#include "core/io/arrow_status.h"
#include "core/io/columns/column_tags.h"
#include "core/io/text/numbers.h"

namespace ballast::io {
namespace {

struct Partition {
  std::vector<std::string> keys;
  std::vector<std::string> values;
};

Partition ParseFolder(std::string_view folder) {
  Partition partition;
  for (const std::string_view name : absl::StrSplit(folder, '/')) {
    const size_t equals = name.find('=');
    if (equals == 0 || equals == std::string_view::npos) continue;
    partition.keys.push_back(arrow::util::UriUnescape(name.substr(0, equals)));
    partition.values.push_back(arrow::util::UriUnescape(name.substr(equals + 1)));
  }
  return partition;
}

absl::StatusOr<std::shared_ptr<arrow::Array>> MakeColumn(const std::vector<Partition>& partitions,
                                                         int key) {
  arrow::StringBuilder builder;
  bool has_codes = false;
  for (const Partition& partition : partitions) {
    const std::string& value = partition.values[key];
    const std::optional<Number> number = ParsePlainNumber(value);
    const bool is_number =
        number && number->kind != Number::Kind::kLongInteger && !HasLeadingZero(value);
    has_codes |= !is_number && value != kNullPartition;
    RETURN_IF_ERROR(
        FromArrow(value == kNullPartition ? builder.AppendNull() : builder.Append(value)));
  }
  ASSIGN_OR_RETURN(std::shared_ptr<arrow::Array> text, FromArrow(builder.Finish()));
  RETURN_IF_ERROR(Within("a partition's folder", FromArrow(text->ValidateFull())));
  if (has_codes) return text;
  for (const auto& type : {arrow::int64(), arrow::float64()}) {
    if (auto numbers = arrow::compute::Cast(*text, type); numbers.ok()) return *numbers;
  }
  return text;
}

}  // namespace

absl::StatusOr<std::shared_ptr<arrow::RecordBatch>> PartitionColumns(
    const std::vector<Input>& inputs, const arrow::Schema& stored) {
  std::vector<Partition> partitions;
  for (const Input& input : inputs) {
    partitions.push_back(ParseFolder(input.folder()));
    if (partitions.back().keys != partitions.front().keys) {
      return absl::InvalidArgumentError(absl::StrCat(
          input.name(), " is partitioned by [", absl::StrJoin(partitions.back().keys, ", "),
          "] but ", inputs.front().name(), " by [", absl::StrJoin(partitions.front().keys, ", "),
          "]; a folder must hold one table"));
    }
  }
  arrow::FieldVector fields;
  arrow::ArrayVector columns;
  const std::vector<std::string>& keys = partitions.front().keys;
  for (size_t key = 0; key < keys.size(); ++key) {
    if (!stored.GetAllFieldIndices(keys[key]).empty()) continue;
    ASSIGN_OR_RETURN(auto column, MakeColumn(partitions, key));
    const auto field = arrow::field(keys[key], column->type());
    const bool is_text = column->type_id() == arrow::Type::STRING;
    fields.push_back(is_text ? field : WithTag(*field, ColumnTag::kCategories));
    columns.push_back(std::move(column));
  }
  return arrow::RecordBatch::Make(arrow::schema(fields), inputs.size(), columns);
}

}  // namespace ballast::io
