// Text is refused with a reason, or else it decodes to valid rows, which survive being written.
// Neither outcome depends on where the text is cut into chunks.

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>

#include "absl/strings/str_split.h"
#include "arrow/array/array_binary.h"
#include "arrow/buffer.h"
#include "arrow/io/memory.h"
#include "arrow/record_batch.h"
#include "arrow/table.h"

#include "base/status_macros.h"
#include "core/io/arrow_status.h"
#include "core/io/compression/zip_archive.h"
#include "core/io/csv/column_profile.h"
#include "core/io/reader.h"
#include "core/io/sink.h"
#include "core/io/source.h"
#include "core/io/text/encoding.h"
#include "core/io/text/style.h"
#include "tests/fuzz/fuzzer.h"
#include "tests/support/archives.h"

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
  if (FuzzTarget() == "json_lines") return {.format = Format::kJsonLines};
  if (FuzzTarget() == "shift_jis") return {.encoding = "shift_jis"};
  if (FuzzTarget() == "xlsx") return {.format = Format::kXlsx};
  Require(FuzzTarget() == "delimited" || FuzzTarget() == "zip",
          "BALLAST_FUZZ_TARGET names a format");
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

// No option overrides these two. A longer text may no longer look as if cells were pasted after its
// CRs, and bytes that followed a blank line may now pass for a byte-order mark.
bool KeepsSyntax(const Source& source, const std::string& written) {
  const TextStyle& style = *source.info().text;
  const absl::StatusOr<Input> input = Input::Open(Part::Bytes(written, "out"));
  if (!input.ok()) return style.preamble.empty();  // See BelowBlankLine.
  const TextStream stream = OpenText(*input, style.encoding).value();
  if (stream.has_mark != style.byte_order_mark) return false;
  const absl::StatusOr<std::shared_ptr<arrow::Buffer>> text =
      FromArrow(stream.text->Read(4 * written.size()));
  Require(text.ok(), "the output is in the input's encoding", text.status());
  return DetectCrEndsLine(std::string_view(**text)) == style.syntax.cr_ends_line;
}

// Guesses may rightly differ for a longer file, so all of them are stated.
ReadOptions AsBefore(const Source& source) {
  const TextStyle& style = *source.info().text;
  ReadOptions options = source.dialect();
  options.format = Format::kCsv;
  options.delimiter = style.syntax.delimiter;
  options.quote = style.syntax.quote;
  options.backslashes = style.syntax.backslashes;
  options.header = false;
  options.skip_lines = CountLineEndings(style.preamble, style.syntax);
  return options;
}

// A first record is copied as it is, and if it followed a blank line may now pass for the start of
// a binary format. So one is put back.
std::string BelowBlankLine(const Source& source, const std::string& written) {
  const TextStyle& style = *source.info().text;
  const bool starts_with_record = style.preamble.empty() && !style.byte_order_mark;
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
  Require(HaveSameCells(*both->Slice(0, count), *both->Slice(count)), "new rows read like the old");

  const bool has_tabs = source->dialect().delimiter == '\t';
  const absl::StatusOr<std::string> converted =
      WriteTwice(source, rows, {.name = has_tabs ? "a.csv" : "a.tsv"});
  Require(converted.ok(), "the rows can be converted", converted.status());
  ReadOptions standard = {.format = Format::kCsv,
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

// A checksum would stop nearly every change to a real workbook before its XML is read. So the input
// is the XML of a sheet, of the shared strings and of the styles, with form feeds between them.
std::string AsWorkbook(const std::string& bytes) {
  std::vector<std::string> xml = absl::StrSplit(bytes, absl::MaxSplits('\f', 2));
  xml.resize(3, "<none/>");
  return MakeWorkbook({.sheets = {{"one", xml[0]}}, .strings = xml[1], .styles = xml[2]});
}

void Check(const std::string& bytes) {
  const absl::StatusOr<SourcePointer> opened = Open(bytes, OptionsOfTarget());
  Require(IsVerdict(opened.status()), "a refusal blames the input", opened.status());
  ReadOptions small_chunks = OptionsOfTarget();
  // For an archive, the same limit would also bound what it may unpack to.
  if (!IsZip(bytes)) small_chunks.memory_limit = 1 + bytes.size() / (2 + bytes.size() % 5);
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
  const std::string bytes(reinterpret_cast<const char*>(data), size);
  ballast::io::Check(ballast::FuzzTarget() == "xlsx" ? ballast::io::AsWorkbook(bytes) : bytes);
  return 0;
}
