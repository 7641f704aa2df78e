#include "tests/core/io/tables.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "arrow/array/array_base.h"
#include "arrow/buffer.h"
#include "arrow/io/memory.h"
#include "arrow/json/from_string.h"
#include "arrow/scalar.h"
#include "gtest/gtest.h"

#include "base/status_macros.h"
#include "core/io/arrow_status.h"
#include "core/io/columns/vectors.h"

namespace ballast::io {
namespace {

std::string ShowCell(const std::shared_ptr<arrow::Array>& array, int64_t row) {
  if (array->IsNull(row)) return "~";
  if (!IsVector(*array->type())) return array->GetScalar(row).ValueOrDie()->ToString();
  const VectorColumn column = VectorColumn::Create(array->Slice(row, 1)).value();
  std::string text = absl::StrCat("<", column[0].size, ">");
  for (size_t i = 0; i < column[0].values.size(); ++i) {
    absl::StrAppend(&text, " ", column[0].index(i), ":", column[0].values[i]);
  }
  return text;
}

}  // namespace

ThreadPool& TestPool() {
  static ThreadPool pool(3);
  return pool;
}

absl::StatusOr<SourcePointer> OpenBytes(std::string bytes, std::string name,
                                        const ReadOptions& options) {
  return Source::Open({Part::Bytes(std::move(bytes), std::move(name))}, options, TestPool());
}

absl::StatusOr<SourcePointer> OpenPath(const std::filesystem::path& path) {
  ASSIGN_OR_RETURN(std::vector<Part> parts, ListParts(path));
  return Source::Open(std::move(parts), {}, TestPool());
}

absl::StatusOr<BatchPointer> ReadAll(const Source& source, const ScanOptions& options) {
  arrow::RecordBatchVector batches;
  int64_t next_row = options.begin_row;
  RETURN_IF_ERROR(source.Scan(options, [&](const Batch& batch) {
    if (batch.first_row != next_row || batch.data->num_rows() == 0) {
      return absl::InternalError("a batch is out of place");
    }
    next_row += batch.data->num_rows();
    batches.push_back(batch.data);
    return FromArrow(batch.data->ValidateFull());
  }));
  return FromArrow(batches.empty() ? arrow::RecordBatch::MakeEmpty(source.schema())
                                   : arrow::ConcatenateRecordBatches(batches));
}

std::string Show(const arrow::RecordBatch& rows) {
  std::string text =
      absl::StrJoin(rows.schema()->fields(), " ", [](std::string* out, const auto& field) {
        const std::string type = IsVector(*field->type())   ? "vector"
                                 : HoldsDatesAsText(*field) ? "date"
                                                            : field->type()->ToString();
        absl::StrAppend(out, field->name(), ":", type);
      });
  for (int64_t row = 0; row < rows.num_rows(); ++row) {
    text += " | " + absl::StrJoin(rows.columns(), ",", [&](std::string* out, const auto& column) {
              *out += ShowCell(column, row);
            });
  }
  return text;
}

std::string Show(const absl::StatusOr<SourcePointer>& source) {
  const absl::StatusOr<BatchPointer> rows = source.ok() ? ReadAll(**source) : source.status();
  return rows.ok() ? Show(**rows) : rows.status().ToString();
}

std::map<std::string, int> CountValues(const Source& source, int column) {
  const auto values = ReadAll(source).value()->column(column);
  std::map<std::string, int> counts;
  for (int64_t row = 0; row < values->length(); ++row) ++counts[ShowCell(values, row)];
  return counts;
}

absl::StatusOr<std::string> WriteBytes(SinkOptions options,
                                       const std::function<absl::Status(Sink&)>& fill,
                                       ThreadPool& pool) {
  const auto out = arrow::io::BufferOutputStream::Create().ValueOrDie();
  ASSIGN_OR_RETURN(const auto sink, Sink::Create(std::move(options), *out, pool));
  RETURN_IF_ERROR(fill(*sink));
  RETURN_IF_ERROR(sink->Finish());
  return out->Finish().ValueOrDie()->ToString();
}

absl::StatusOr<std::string> Convert(const absl::StatusOr<SourcePointer>& source, std::string name) {
  RETURN_IF_ERROR(source.status());
  return WriteBytes({.name = std::move(name), .schema = (*source)->schema(), .source = *source},
                    [](Sink& sink) { return sink.Copy({}); });
}

BatchPointer MakeBatch(const arrow::FieldVector& fields, const std::vector<std::string>& columns) {
  arrow::ArrayVector arrays(fields.size());
  for (size_t i = 0; i < fields.size(); ++i) {
    arrays[i] = arrow::json::ArrayFromJSONString(fields[i]->type(), columns[i]).ValueOrDie();
  }
  return arrow::RecordBatch::Make(arrow::schema(fields), arrays[0]->length(), arrays);
}

}  // namespace ballast::io
