#include "core/io/delta/actions.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "arrow/array/array_nested.h"
#include "arrow/io/interfaces.h"
#include "arrow/record_batch.h"
#include "arrow/scalar.h"
#include "nlohmann/json.hpp"
#include "parquet/arrow/reader.h"
#include "parquet/exception.h"
#include "parquet/file_reader.h"
#include "parquet/metadata.h"
#include "parquet/schema.h"

#include "base/cancellation.h"
#include "base/status_macros.h"
#include "core/io/arrow_status.h"
#include "core/io/files/decode_budget.h"
#include "core/io/files/input.h"
#include "core/io/limits.h"

namespace ballast::io::delta {
namespace {

using nlohmann::json;

constexpr int64_t kBatchRows = 8192;
// Most of a checkpoint is statistics, and the files that were removed before it.
constexpr std::string_view kNeededFields[] = {"add.path.",           "add.partitionValues.",
                                              "add.size.",           "add.modificationTime.",
                                              "add.deletionVector.", "metaData.",
                                              "protocol.",           "sidecar.path."};
// None of those fields has a longer path, and ToJson recurses along it.
constexpr size_t kMaxFieldDepth = 8;

absl::Status Damaged(std::string_view reason) {
  return absl::InvalidArgumentError(absl::StrCat("the Delta log is damaged (", reason, ")"));
}

// nlohmann starts each message with the name of its exception, in brackets.
absl::Status Damaged(const json::exception& error) {
  const std::string_view what = error.what();
  return Damaged(absl::StripLeadingAsciiWhitespace(what.substr(what.find(']') + 1)));
}

absl::Status ConsumeLine(std::string_view line, const ActionConsumer& consume) {
  try {
    const json action = json::parse(line);
    return action.is_object() ? consume(action) : Damaged("an action is not an object");
  } catch (const json::exception& error) {
    return Damaged(error);
  }
}

absl::Status ReadLines(const Input& input, const ActionConsumer& consume) {
  std::string line;
  int64_t number = 0;
  bool has_actions = false;
  const auto end_line = [&] {
    ++number;
    if (absl::StripAsciiWhitespace(line).empty()) return absl::OkStatus();
    has_actions = true;
    return Within(absl::StrCat(input.name(), ": line ", number), ConsumeLine(line, consume));
  };
  RETURN_IF_ERROR(input.ReadPieces([&](std::string_view piece) -> absl::Status {
    for (size_t end = piece.find('\n'); end != std::string_view::npos; end = piece.find('\n')) {
      line.append(piece.substr(0, end));
      RETURN_IF_ERROR(end_line());
      line.clear();
      piece.remove_prefix(end + 1);
    }
    line.append(piece);
    if (std::ssize(line) <= kMaxRecordBytes) return CheckCancelled();
    return absl::OutOfRangeError(absl::StrCat(input.name(), ": line ", number + 1,
                                              " is over the limit of ", kMaxRecordBytes / kMiB,
                                              " MiB"));
  }));
  RETURN_IF_ERROR(end_line());
  return has_actions ? absl::OkStatus() : Within(input.name(), Damaged("the file is empty"));
}

// A cell of a checkpoint, as a commit would write it. A type that no needed field has becomes null.
json ToJson(const arrow::Array& array, int64_t row) {
  if (array.IsNull(row)) return nullptr;
  if (array.type_id() == arrow::Type::STRUCT) {
    const auto& fields = static_cast<const arrow::StructArray&>(array);
    json object = json::object();
    for (int i = 0; i < fields.num_fields(); ++i) {
      object[array.type()->field(i)->name()] = ToJson(*fields.field(i), row);
    }
    return object;
  }
  const std::shared_ptr<arrow::Scalar> cell = array.GetScalar(row).ValueOr(nullptr);
  if (const auto* text = dynamic_cast<const arrow::BaseBinaryScalar*>(cell.get())) {
    return text->view();
  }
  if (const auto* number = dynamic_cast<const arrow::Int32Scalar*>(cell.get()))
    return number->value;
  if (const auto* number = dynamic_cast<const arrow::Int64Scalar*>(cell.get()))
    return number->value;
  const auto* list = dynamic_cast<const arrow::BaseListScalar*>(cell.get());
  if (list == nullptr) return nullptr;
  const bool is_map = array.type_id() == arrow::Type::MAP;
  json items = is_map ? json::object() : json::array();
  for (int64_t i = 0; i < list->value->length(); ++i) {
    if (is_map) {
      const auto& entries = static_cast<const arrow::StructArray&>(*list->value);
      items[ToJson(*entries.field(0), i).get<std::string>()] = ToJson(*entries.field(1), i);
    } else {
      items.push_back(ToJson(*list->value, i));
    }
  }
  return items;
}

std::vector<int> NeededLeaves(const parquet::SchemaDescriptor& schema) {
  std::vector<int> leaves;
  for (int leaf = 0; leaf < schema.num_columns(); ++leaf) {
    const auto path = schema.Column(leaf)->path();
    const std::string dotted = path->ToDotString() + '.';
    const auto holds_leaf = [&](std::string_view field) { return dotted.starts_with(field); };
    if (path->ToDotVector().size() <= kMaxFieldDepth &&
        std::ranges::any_of(kNeededFields, holds_leaf)) {
      leaves.push_back(leaf);
    }
  }
  return leaves;
}

// Throws the exceptions of Parquet and of nlohmann.
absl::Status ReadRows(const Input& input, const ActionConsumer& consume) {
  ASSIGN_OR_RETURN(const auto bytes, input.OpenFile());
  parquet::ReaderProperties properties(DecodeBudget::pool());
  properties.set_page_checksum_verification(true);
  parquet::ArrowReaderProperties arrow_properties(/*use_threads=*/false);
  arrow_properties.set_pre_buffer(false);
  arrow_properties.set_batch_size(kBatchRows);
  const DecodeBudget budget(input.block_limit());
  ASSIGN_OR_RETURN(const auto file,
                   FromArrow(parquet::arrow::FileReader::Make(
                       DecodeBudget::pool(), parquet::ParquetFileReader::Open(bytes, properties),
                       arrow_properties)));
  const std::vector<int> leaves = NeededLeaves(*file->parquet_reader()->metadata()->schema());
  if (leaves.empty()) return Damaged("the file has no columns of actions");
  for (int group = 0; group < file->num_row_groups(); ++group) {
    ASSIGN_OR_RETURN(const auto batches, FromArrow(file->GetRecordBatchReader({group}, leaves)));
    while (true) {
      RETURN_IF_ERROR(CheckCancelled());
      ASSIGN_OR_RETURN(const auto batch, FromArrow(batches->Next()));
      if (batch == nullptr) break;
      RETURN_IF_ERROR(FromArrow(batch->ValidateFull()));
      ASSIGN_OR_RETURN(const auto actions, FromArrow(batch->ToStructArray()));
      for (int64_t row = 0; row < actions->length(); ++row) {
        RETURN_IF_ERROR(consume(ToJson(*actions, row)));
      }
    }
  }
  return absl::OkStatus();
}

absl::Status ReadParquet(const Input& input, const ActionConsumer& consume) {
  try {
    return ReadRows(input, consume);
  } catch (const parquet::ParquetStatusException& error) {
    const absl::Status status = FromArrow(error.status());
    return absl::IsInvalidArgument(status) ? Damaged(status.message()) : status;
  } catch (const parquet::ParquetException& error) {
    return Damaged(error.what());
  } catch (const json::exception& error) {
    return Damaged(error);
  }
}

}  // namespace

int64_t IntegerOf(const json& value) {
  constexpr int kWrongTypeId = 302;
  if (value.is_number_float() ||
      (value.is_number_unsigned() && !std::in_range<int64_t>(value.get<uint64_t>()))) {
    throw json::type_error::create(kWrongTypeId, value.dump() + " is not a 64-bit integer", &value);
  }
  return value.get<int64_t>();
}

absl::Status ReadActions(const Part& file, const ActionConsumer& consume) {
  ASSIGN_OR_RETURN(const Input input, Input::Open(file));
  if (file.name.ends_with(".json")) return ReadLines(input, consume);
  return input.NameInError(ReadParquet(input, consume));
}

}  // namespace ballast::io::delta
