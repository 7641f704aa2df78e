#include "core/io/encoder.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "arrow/array/concatenate.h"
#include "arrow/record_batch.h"
#include "arrow/table.h"
#include "arrow/type.h"
#include "arrow/type_traits.h"

#include "base/arithmetic.h"
#include "base/status_macros.h"
#include "core/io/arrow_status.h"
#include "core/io/columns/variable_bytes.h"
#include "core/io/columns/vectors.h"
#include "core/io/long_rows.h"
#include "core/io/reader.h"

namespace ballast::io {
namespace {

// Cells of text may be long, so narrow tables are capped by rows.
constexpr int64_t kMaxBlockRows = 131'072;
constexpr int64_t kMinBlockRows = 16;
constexpr int64_t kSampleRows = 1024;
// Of text and list elements: what a block aims at, and what is well within Arrow's 32-bit offsets.
constexpr int64_t kUsualBlockBytes = 32 * kMiB;
constexpr int64_t kMaxBatchBytes = 256 * kMiB;

void AppendInHalves(std::shared_ptr<arrow::Table> rows,
                    std::vector<std::shared_ptr<arrow::Table>>& tables) {
  int64_t bytes = 0;
  for (const auto& column : rows->columns()) {
    for (const auto& chunk : column->chunks()) bytes += VariableBytes(*chunk);
  }
  if (const int64_t half = rows->num_rows() / 2; half > 0 && bytes > kMaxBatchBytes) {
    AppendInHalves(rows->Slice(0, half), tables);
    AppendInHalves(rows->Slice(half), tables);
  } else {
    tables.push_back(std::move(rows));
  }
}

}  // namespace

absl::StatusOr<Piece> Encoder::CopyRecords(const Records& /*records*/,
                                           const arrow::RecordBatch* /*extra*/) const {
  return absl::InternalError("this format has no records to copy");
}

absl::StatusOr<std::vector<std::shared_ptr<arrow::Table>>> Gather(std::span<const Piece> block) {
  arrow::RecordBatchVector pieces;
  for (const Piece& piece : block) pieces.push_back(piece.rows);
  ASSIGN_OR_RETURN(auto table, FromArrow(arrow::Table::FromRecordBatches(pieces)));
  std::vector<std::shared_ptr<arrow::Table>> tables;
  AppendInHalves(std::move(table), tables);
  return tables;
}

absl::StatusOr<std::shared_ptr<arrow::Array>> Join(const arrow::ChunkedArray& column) {
  return FromArrow(arrow::Concatenate(column.chunks()));
}

bool MayHoldText(const arrow::DataType& type) {
  return !arrow::is_fixed_width(type) && !IsVector(type);
}

bool MayHoldText(const arrow::Schema& schema) {
  return std::ranges::any_of(schema.fields(),
                             [](const auto& field) { return MayHoldText(*field->type()); });
}

absl::StatusOr<int64_t> FitToLongCells(int64_t block_rows, const SinkOptions& options) {
  if (!options.source) return block_rows;
  std::vector<int> columns;
  const arrow::Schema& schema = *options.source->schema();
  for (int i = 0; i < schema.num_fields(); ++i) {
    if (MayHoldText(*schema.field(i)->type())) columns.push_back(i);
  }
  if (columns.empty()) return block_rows;
  int64_t bytes = 1;
  RETURN_IF_ERROR(
      options.source->Scan({.columns = columns, .end_row = kSampleRows}, [&](const Batch& batch) {
        for (const auto& column : batch.data->columns()) bytes += VariableBytes(*column);
        return absl::OkStatus();
      }));
  const int64_t rows = kUsualBlockBytes * std::min(kSampleRows, options.source->rows()) / bytes;
  return std::clamp<int64_t>(std::bit_floor<uint64_t>(rows), 1, block_rows);
}

int64_t ValuesPerRow(const SinkOptions& options) {
  const int64_t columns = options.schema->num_fields();
  if (!options.source || options.source->rows() == 0) return columns;
  return std::max(columns, options.source->info().values / options.source->rows());
}

int64_t RowsPerBlock(int64_t block_values, int64_t values_per_row) {
  const int64_t rows =
      std::bit_floor<uint64_t>(block_values / std::max<int64_t>(values_per_row, 1));
  return std::clamp(rows, kMinBlockRows, kMaxBlockRows);
}

}  // namespace ballast::io
