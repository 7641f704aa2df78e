#include "core/io/encoder.h"

#include <algorithm>
#include <bit>

#include "arrow/array/array_base.h"
#include "arrow/array/concatenate.h"
#include "arrow/record_batch.h"
#include "arrow/type.h"

#include "base/status_macros.h"
#include "core/io/arrow_status.h"
#include "core/io/reader.h"

namespace ballast::io {
namespace {

// Cells of text may be long, so narrow tables are capped by rows.
constexpr int64_t kMaxBlockRows = 131'072;
constexpr int64_t kMinBlockRows = 16;

}  // namespace

absl::StatusOr<Piece> Encoder::CopyRecords(std::span<const Record> /*records*/,
                                           const arrow::RecordBatch* /*extra*/) const {
  return absl::InternalError("this format has no records to copy");
}

absl::StatusOr<std::shared_ptr<arrow::RecordBatch>> Join(std::span<const Piece> block) {
  arrow::ArrayVector columns(block.front().rows->num_columns());
  for (size_t column = 0; column < columns.size(); ++column) {
    arrow::ArrayVector arrays;
    for (const Piece& piece : block) arrays.push_back(piece.rows->column(column));
    ASSIGN_OR_RETURN(columns[column], FromArrow(arrow::Concatenate(arrays)));
  }
  const int64_t rows = columns.front()->length();
  return arrow::RecordBatch::Make(block.front().rows->schema(), rows, std::move(columns));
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
