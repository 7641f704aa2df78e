// Text is refused with a reason, or else it decodes to valid rows, which survive being written.

#include <cstdint>
#include <string>
#include <utility>

#include "arrow/buffer.h"
#include "arrow/io/memory.h"
#include "arrow/record_batch.h"
#include "arrow/table.h"

#include "base/status_macros.h"
#include "core/io/arrow_status.h"
#include "core/io/sink.h"
#include "core/io/source.h"
#include "tests/fuzz/fuzzer.h"

namespace ballast::io {
namespace {

using SourcePointer = std::shared_ptr<const Source>;
using TablePointer = std::shared_ptr<arrow::Table>;

ThreadPool& Pool() {
  static ThreadPool pool(1);
  return pool;
}

// Delimited text goes through every guess, that of the format included.
ReadOptions OptionsOfTarget() {
  if (FuzzTarget() == "libsvm") return {.format = Format::kLibsvm};
  if (FuzzTarget() == "arff") return {.format = Format::kArff};
  if (FuzzTarget() == "keel") return {.format = Format::kKeel};
  Require(FuzzTarget() == "delimited", "BALLAST_FUZZ_TARGET names a text format");
  return {};
}

absl::StatusOr<SourcePointer> Open(std::string bytes, const ReadOptions& options) {
  return Source::Open({Part::Bytes(std::move(bytes), "in")}, options, Pool());
}

TablePointer Decode(const Source& source, const ScanOptions& options = {}) {
  arrow::RecordBatchVector batches;
  const absl::Status status = source.Scan(options, [&](const Batch& batch) {
    batches.push_back(batch.data);
    return FromArrow(batch.data->ValidateFull());
  });
  Require(status.ok(), "what was opened can be decoded", status);
  TablePointer table = *arrow::Table::FromRecordBatches(
      batches.empty() ? source.schema() : batches.front()->schema(), batches);
  Require(table->num_rows() == source.rows(), "the rows are as many as were counted");
  return table;
}

// Copies the records, and then writes the rows again as new ones.
absl::StatusOr<std::string> WriteTwice(const SourcePointer& source, const arrow::Table& rows,
                                       bool spreadsheet_safe) {
  const auto out = *arrow::io::BufferOutputStream::Create();
  const SinkOptions options = {
      .schema = source->schema(), .source = source, .spreadsheet_safe = spreadsheet_safe};
  ASSIGN_OR_RETURN(const auto sink, Sink::Create(options, *out, Pool()));
  RETURN_IF_ERROR(sink->Copy({}));
  RETURN_IF_ERROR(sink->Write(*rows.CombineChunksToBatch()));
  RETURN_IF_ERROR(sink->Finish());
  return (*out->Finish())->ToString();
}

void Check(std::string bytes) {
  const absl::StatusOr<SourcePointer> opened = Open(std::move(bytes), OptionsOfTarget());
  Require(IsVerdict(opened.status()), "a refusal blames the input", opened.status());
  if (!opened.ok() || (*opened)->rows() == 0) return;
  const SourcePointer& source = *opened;
  const TablePointer rows = Decode(*source);
  for (const int column : {rows->num_columns() / 3, rows->num_columns() - 1}) {
    const TablePointer alone = Decode(*source, {.columns = std::vector{column}});
    Require(alone->column(0)->Equals(rows->column(column), arrow::EqualOptions().nans_equal(true)),
            "a column reads the same alone");
  }

  const bool is_csv = source->format() == Format::kCsv;
  const absl::StatusOr<std::string> written = WriteTwice(source, *rows, is_csv);
  Require(IsVerdict(written.status()), "the rows can be written", written.status());
  // Guesses may rightly differ for the longer file, so only declared formats are read back.
  if (!written.ok() || is_csv) return;
  const absl::StatusOr<SourcePointer> again = Open(*written, source->dialect());
  Require(again.ok(), "the output can be read", again.status());
  Require((*again)->rows() == 2 * source->rows(), "the output has every row");
}

}  // namespace
}  // namespace ballast::io

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  ballast::io::Check(std::string(reinterpret_cast<const char*>(data), size));
  return 0;
}
