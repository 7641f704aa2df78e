// Text is refused with a reason, or else it decodes to valid rows, which survive being written.
// Neither outcome depends on where the text is cut into chunks.

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>

#include "arrow/array/array_binary.h"
#include "arrow/buffer.h"
#include "arrow/io/memory.h"
#include "arrow/record_batch.h"
#include "arrow/table.h"

#include "base/status_macros.h"
#include "core/io/arrow_status.h"
#include "core/io/reader.h"
#include "core/io/sink.h"
#include "core/io/source.h"
#include "core/io/text/column_profile.h"
#include "core/io/text/encoding.h"
#include "core/io/text/style.h"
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

bool HaveSameCells(const arrow::Table& a, const arrow::Table& b) {
  return std::ranges::equal(a.columns(), b.columns(), [](const auto& one, const auto& other) {
    return one->Equals(other, arrow::EqualOptions().nans_equal(true));
  });
}

// Text such as "NA" reads back as missing if all the other cells of its column need quotes too.
bool HoldsMissingMarks(const arrow::Table& rows) {
  for (const auto& column : rows.columns()) {
    if (column->type()->id() != arrow::Type::STRING) continue;
    for (const auto& chunk : column->chunks()) {
      for (const auto text : static_cast<const arrow::StringArray&>(*chunk)) {
        if (text && MissingMarks().Classify(*text) == MissingMarks::Kind::kMissing) return true;
      }
    }
  }
  return false;
}

// Copies the records, and then writes the rows again as new ones.
absl::StatusOr<std::string> WriteTwice(const SourcePointer& source, const arrow::Table& rows,
                                       SinkOptions options = {}) {
  const auto out = *arrow::io::BufferOutputStream::Create();
  options.schema = source->schema();
  options.source = source;
  ASSIGN_OR_RETURN(const auto sink, Sink::Create(options, *out, Pool()));
  RETURN_IF_ERROR(sink->Copy({}));
  RETURN_IF_ERROR(sink->Write(*rows.CombineChunksToBatch()));
  RETURN_IF_ERROR(sink->Finish());
  return (*out->Finish())->ToString();
}

TablePointer ReadBack(const std::string& written, const ReadOptions& options, int64_t rows) {
  const absl::StatusOr<SourcePointer> again = Open(written, options);
  Require(again.ok(), "the output can be read", again.status());
  Require((*again)->rows() == 2 * rows, "the output has every row");
  return Decode(**again);
}

// No option overrides these two. In text that mixes two kinds of line break the other may now be
// the commoner, and bytes that followed a blank line may now pass for a byte-order mark.
bool KeepsSyntax(const Source& source, const std::string& written) {
  const TextStyle& style = *source.info().text;
  const bool has_mark = written.starts_with(kByteOrderMark) || written.starts_with("\xff\xfe") ||
                        written.starts_with("\xfe\xff");
  return DetectLineBreak(written) == style.syntax.line_break && has_mark == style.byte_order_mark;
}

// Guesses may rightly differ for a longer file, so all of them are stated.
ReadOptions AsBefore(const Source& source) {
  const TextStyle& style = *source.info().text;
  ReadOptions options = source.dialect();
  options.quote = style.syntax.quote;
  options.backslashes = style.syntax.backslashes;
  options.header = false;
  options.skip_lines = std::ranges::count(style.preamble, style.syntax.line_break);
  return options;
}

// A first record is copied as it is, and if it followed a blank line may now pass for the start of
// a binary format. So one is put back.
std::string BelowBlankLine(const Source& source, const std::string& written) {
  const TextStyle& style = *source.info().text;
  const bool starts_with_record =
      style.preamble.empty() && !style.byte_order_mark && !IsUtf16(style.encoding);
  return starts_with_record ? style.line_ending + written : written;
}

// In the source's own dialect, and then in the standard one.
void CheckDelimitedOutput(const SourcePointer& source, const arrow::Table& rows) {
  const absl::StatusOr<std::string> own = WriteTwice(source, rows);
  Require(own.ok(), "the rows can be written", own.status());
  const absl::Status safe = WriteTwice(source, rows, {.spreadsheet_safe = true}).status();
  Require(safe.ok(), "the rows can be defused", safe);
  const int64_t count = rows.num_rows();
  if (!KeepsSyntax(*source, *own)) return;
  const TablePointer both = ReadBack(BelowBlankLine(*source, *own), AsBefore(*source), count);
  // Where the encoding is a guess, it is made for each cell.
  const bool may_mix = source->dialect().encoding == Encoding::kWindows1252;
  Require(may_mix || HaveSameCells(*both->Slice(0, count), *both->Slice(count)),
          "new rows read like the old");

  const bool has_tabs = source->dialect().delimiter == '\t';
  const absl::StatusOr<std::string> converted =
      WriteTwice(source, rows, {.name = has_tabs ? "a.csv" : "a.tsv"});
  Require(converted.ok(), "the rows can be converted", converted.status());
  ReadOptions standard = {.format = Format::kCsv,
                          .encoding = Encoding::kUtf8,
                          .skip_lines = 0,
                          .header = true,
                          .delimiter = has_tabs ? ',' : '\t',
                          .quote = '"',
                          .backslashes = false,
                          .decimal = '.'};
  for (const auto& field : rows.fields()) {
    if (field->type()->id() == arrow::Type::STRING) standard.text_columns.push_back(field->name());
  }
  Require(HaveSameCells(*ReadBack(*converted, standard, count)->Slice(count), rows) ||
              HoldsMissingMarks(rows),
          "converted rows keep their cells");
}

void Check(const std::string& bytes) {
  const absl::StatusOr<SourcePointer> opened = Open(bytes, OptionsOfTarget());
  Require(IsVerdict(opened.status()), "a refusal blames the input", opened.status());
  ReadOptions small_chunks = OptionsOfTarget();
  small_chunks.memory_limit = 1 + bytes.size() / (2 + bytes.size() % 5);
  const absl::StatusOr<SourcePointer> cut = Open(bytes, small_chunks);
  Require(cut.status() == opened.status(), "chunks do not change the verdict", cut.status());
  if (!opened.ok() || (*opened)->rows() == 0) return;

  const SourcePointer& source = *cut;
  const TablePointer rows = Decode(*source);
  Require(source->schema()->Equals((*opened)->schema()) &&
              source->warnings() == (*opened)->warnings() &&
              HaveSameCells(*rows, *Decode(**opened)),
          "chunks do not change the table");
  for (const int column : {rows->num_columns() / 3, rows->num_columns() - 1}) {
    const TablePointer alone = Decode(*source, {.columns = std::vector{column}});
    Require(HaveSameCells(*alone, **rows->SelectColumns({column})),
            "a column reads the same alone");
  }

  if (source->format() == Format::kCsv) return CheckDelimitedOutput(source, *rows);
  const absl::StatusOr<std::string> written = WriteTwice(source, *rows);
  Require(IsVerdict(written.status()), "the rows can be written", written.status());
  if (written.ok() && KeepsSyntax(*source, *written)) {
    ReadBack(*written, source->dialect(), source->rows());
  }
}

}  // namespace
}  // namespace ballast::io

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  ballast::io::Check(std::string(reinterpret_cast<const char*>(data), size));
  return 0;
}
