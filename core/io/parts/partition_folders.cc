#include "core/io/parts/partition_folders.h"

#include <algorithm>
#include <climits>
#include <memory>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "arrow/array/array_binary.h"
#include "arrow/compute/cast.h"
#include "arrow/record_batch.h"
#include "arrow/type.h"
#include "arrow/type_traits.h"

#include "base/status_macros.h"
#include "base/text.h"
#include "core/io/arrow_status.h"
#include "core/io/columnar/plain_types.h"
#include "core/io/files/partitions.h"

namespace ballast::io {
namespace {

// Spark decodes each escape as one character, so bytes beyond ASCII must stay as they are. Readers
// skip a folder whose name starts with a dot or an underscore.
std::string Escaped(std::string_view text, bool starts_name) {
  std::string escaped;
  for (const char byte : text) {
    const bool may_hide = byte == '.' || byte == '_';
    if (absl::ascii_isalnum(byte) || !absl::ascii_isascii(byte) || byte == '-' ||
        (may_hide && !(starts_name && escaped.empty()))) {
      escaped += byte;
    } else {
      absl::StrAppendFormat(&escaped, "%%%02X", byte);
    }
  }
  return escaped;
}

absl::StatusOr<std::string> PartitionFolder(const std::string& column,
                                            const arrow::StringArray& cells, int64_t row) {
  const bool is_null = cells.IsNull(row);
  const std::string_view value = is_null ? kNullPartition : cells.GetView(row);
  const std::string name = absl::StrCat(Escaped(column, true), "=", Escaped(value, false));
  const bool reads_as_null = !is_null && (value.empty() || value == kNullPartition);
  if (!reads_as_null && name.size() <= NAME_MAX) return name + '/';
  return absl::InvalidArgumentError(
      absl::StrCat("column ", Quoted(column), " holds ", Quoted(value), ", which ",
                   reads_as_null ? "a folder's name cannot tell from a missing cell"
                                 : "is too long for a folder's name",
                   "; change that value, or leave the column out of `partition_by`"));
}

}  // namespace

absl::Status CheckPartitionColumns(const arrow::Schema& schema, std::span<const int> columns) {
  for (const int column : columns) {
    const arrow::Field& field = *schema.field(column);
    const arrow::Type::type id = PlainType(field.type())->id();
    if (std::ranges::count(columns, column) > 1) {
      return absl::InvalidArgumentError(
          absl::StrCat("`partition_by` names column ", Quoted(field.name()), " twice"));
    }
    if (field.name().empty() || schema.GetAllFieldIndices(field.name()).size() > 1) {
      return absl::InvalidArgumentError(
          absl::StrCat("column ", column + 1, " needs a name of its own to be in `partition_by`"));
    }
    if (!arrow::is_numeric(id) && !arrow::is_decimal(id) && !arrow::is_string(id) &&
        id != arrow::Type::BOOL && id != arrow::Type::DATE32) {
      return absl::InvalidArgumentError(
          absl::StrCat("column ", Quoted(field.name()), " is of type ", field.type()->ToString(),
                       ", but `partition_by` takes only text, numbers, booleans and dates"));
    }
  }
  if (std::ssize(columns) < schema.num_fields()) return absl::OkStatus();
  return absl::InvalidArgumentError(
      "`partition_by` names every column, and so leaves none for the files");
}

// Each column in turn divides the folders so far.
absl::StatusOr<RowFolders> FoldersOfRows(const arrow::RecordBatch& batch,
                                         std::span<const int> columns) {
  RowFolders rows = {.folders = {""}, .of_row = std::vector<int32_t>(batch.num_rows())};
  for (const int column : columns) {
    ASSIGN_OR_RETURN(const auto text,
                     FromArrow(arrow::compute::Cast(*batch.column(column), arrow::utf8())));
    const auto& cells = static_cast<const arrow::StringArray&>(*text);
    const std::vector<std::string> parents = std::exchange(rows.folders, {});
    // By the parent's position, which is complemented for a null cell, and the cell's text.
    absl::flat_hash_map<std::pair<int32_t, std::string_view>, int32_t> positions;
    for (int64_t row = 0; row < batch.num_rows(); ++row) {
      const int32_t parent = rows.of_row[row];
      const auto key = cells.IsNull(row) ? std::pair(~parent, std::string_view())
                                         : std::pair(parent, cells.GetView(row));
      const auto [found, is_new] = positions.try_emplace(key, rows.folders.size());
      rows.of_row[row] = found->second;
      if (!is_new) continue;
      ASSIGN_OR_RETURN(const std::string name,
                       PartitionFolder(batch.column_name(column), cells, row));
      rows.folders.push_back(parents[parent] + name);
    }
  }
  return rows;
}

}  // namespace ballast::io
