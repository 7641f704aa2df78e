#include "tests/core/table/test_tables.h"

#include <utility>

#include "arrow/array/array_base.h"
#include "arrow/buffer.h"
#include "arrow/io/memory.h"
#include "arrow/ipc/writer.h"
#include "arrow/json/from_string.h"
#include "arrow/record_batch.h"
#include "arrow/type.h"

namespace ballast::table {
namespace {

std::shared_ptr<arrow::RecordBatch> BatchOf(const std::vector<TestColumn>& columns) {
  arrow::FieldVector fields;
  arrow::ArrayVector arrays;
  for (const TestColumn& column : columns) {
    fields.push_back(arrow::field(column.name, column.type));
    arrays.push_back(ArrayOf(column.type, column.json));
  }
  return arrow::RecordBatch::Make(arrow::schema(fields), arrays[0]->length(), arrays);
}

}  // namespace

ThreadPool& TestPool() {
  static ThreadPool pool(3);
  return pool;
}

std::shared_ptr<arrow::Array> ArrayOf(const std::shared_ptr<arrow::DataType>& type,
                                      const std::string& json) {
  return arrow::json::ArrayFromJSONString(type, json).ValueOrDie();
}

Rows RowsOf(const std::vector<TestColumn>& columns, int64_t block_rows) {
  const auto batch = BatchOf(columns);
  Rows rows(batch->schema());
  for (int64_t first = 0; first < batch->num_rows(); first += block_rows) {
    rows.Append({.batch = batch->Slice(first, block_rows), .first_row = first});
  }
  return rows;
}

std::string JsonOf(int count, const std::function<std::string(int)>& cell) {
  std::string json = "[";
  for (int i = 0; i < count; ++i) json.append(i > 0 ? "," : "").append(cell(i));
  return json + "]";
}

std::shared_ptr<const io::Source> SourceOf(const std::string& name, const std::string& bytes) {
  return io::Source::Open({io::Part::Bytes(bytes, name)}, {}, TestPool()).value();
}

std::shared_ptr<const io::Source> SourceOf(const std::vector<TestColumn>& columns) {
  const auto batch = BatchOf(columns);
  const auto out = arrow::io::BufferOutputStream::Create().ValueOrDie();
  const auto writer = arrow::ipc::MakeFileWriter(out, batch->schema()).ValueOrDie();
  if (arrow::Status status = writer->WriteRecordBatch(*batch); !status.ok()) status.Abort();
  if (arrow::Status status = writer->Close(); !status.ok()) status.Abort();
  return SourceOf("table.arrow", out->Finish().ValueOrDie()->ToString());
}

std::shared_ptr<const io::Source> SourceAt(const std::filesystem::path& path) {
  return io::Source::Open(io::ListParts(path).value(), {}, TestPool()).value();
}

Grid GridOf(const kernels::MatrixView& matrix) {
  Grid grid(matrix.rows, std::vector<double>(matrix.columns));
  matrix.Visit([&](const auto* values) {
    for (int64_t row = 0; row < matrix.rows; ++row) {
      if (!matrix.sparse()) {
        grid[row].assign(values + row * matrix.columns, values + (row + 1) * matrix.columns);
        continue;
      }
      for (int64_t i = matrix.row_starts[row]; i < matrix.row_starts[row + 1]; ++i) {
        grid[row][matrix.value_columns[i]] = values[i];
      }
    }
  });
  return grid;
}

}  // namespace ballast::table
