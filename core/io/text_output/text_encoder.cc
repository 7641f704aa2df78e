#include "core/io/text_output/text_encoder.h"

#include <algorithm>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "arrow/array/array_binary.h"
#include "arrow/buffer.h"
#include "arrow/record_batch.h"

#include "base/status_macros.h"
#include "core/io/arff/arff_header.h"
#include "core/io/file_format.h"
#include "core/io/reader.h"
#include "core/io/text/encoding.h"
#include "core/io/text_output/formulas.h"
#include "core/io/text_output/line_writer.h"

namespace ballast::io {
namespace {

constexpr int64_t kBlockValues = 1 << 17;
// Room for most floats and their delimiter.
constexpr int64_t kBytesPerValue = 20;

// Returns whether the output is in the source's own dialect. A name can ask for tabs, or for no
// blanks.
bool Continues(const SinkOptions& options) {
  const Source* source = options.source.get();
  if (!source || !source->info().text || source->format() != options.format) return false;
  if (options.format != Format::kCsv) return true;
  const char delimiter = source->info().text->syntax.delimiter;
  for (const std::string_view extension : {".tsv", ".csv"}) {
    if (!HasExtension(options.name, extension) || HasExtension(source->name(), extension)) continue;
    return extension == ".tsv" ? delimiter == '\t' : delimiter != '\t' && delimiter != ' ';
  }
  return true;
}

TextStyle MakeStyle(const SinkOptions& options, bool continues) {
  TextStyle style;
  if (continues) {
    style = *options.source->info().text;
  } else if (options.format == Format::kCsv) {
    style.syntax = {.delimiter = HasExtension(options.name, ".tsv") ? '\t' : ',', .quote = '"'};
  } else if (options.format == Format::kArff || options.format == Format::kKeel) {
    style.syntax = kWekaSyntax;
  }
  // Added columns take the decimal mark of the others, if they have but one.
  CellStyle added = {.marks_whole = !style.syntax.weka, .missing = style.syntax.weka ? "?" : ""};
  const auto has_comma = [](const CellStyle& column) { return column.decimal == ','; };
  if (std::ranges::any_of(style.columns, has_comma)) added.decimal = ',';
  style.columns.resize(options.schema->num_fields(), added);
  // LIBSVM's labels are floats only because they might be.
  if (options.source && options.source->format() == Format::kLibsvm) {
    style.columns.front().marks_whole = false;
  }
  return style;
}

// `ends` has where the first line starts in `text`, and where each ends.
Piece PieceOfLines(std::vector<int32_t> ends, const std::shared_ptr<arrow::Buffer>& text) {
  static const auto schema = arrow::schema({arrow::field("line", arrow::binary())});
  const int64_t rows = std::ssize(ends) - 1;
  const auto lines =
      std::make_shared<arrow::BinaryArray>(rows, arrow::Buffer::FromVector(std::move(ends)), text);
  return Piece{arrow::RecordBatch::Make(schema, rows, {lines}), /*is_copy=*/true};
}

const char* EndOf(const Record& record) { return record.ending().data() + record.ending_bytes; }

// Returns whether there are records, nothing lies between them, and the last has its line ending.
bool AreOneRun(std::span<const Record> records) {
  const auto are_apart = [](const Record& a, const Record& b) { return EndOf(a) != b.text.data(); };
  return !records.empty() && records.back().ending_bytes > 0 &&
         std::ranges::adjacent_find(records, are_apart) == records.end();
}

// The piece of one run of records, which shares their text.
Piece Lend(const Records& records) {
  const char* const text = records.text->data_as<char>();
  std::vector<int32_t> ends;
  ends.reserve(records.rows.size() + 1);
  ends.push_back(records.rows.front().text.data() - text);
  for (const Record& record : records.rows) ends.push_back(EndOf(record) - text);
  return PieceOfLines(std::move(ends), records.text);
}

class TextEncoder final : public Encoder {
 public:
  explicit TextEncoder(const SinkOptions& options)
      : continues_(Continues(options)),
        defuses_(options.spreadsheet_safe),
        style_(MakeStyle(options, continues_)) {}

  absl::Status Open(const SinkOptions& options) {
    ASSIGN_OR_RETURN(lines_, Describe(*options.format).make_writer(options, style_, continues_));
    return absl::OkStatus();
  }

  int64_t block_rows() const override { return RowsPerBlock(kBlockValues, lines_->width()); }

  absl::StatusOr<Encoded> Header() override {
    std::string header(style_.byte_order_mark ? kByteOrderMark : "");
    header += Defused(arrow::Buffer::FromString(lines_->Header()))->ToString();
    ASSIGN_OR_RETURN(auto bytes, Recode(arrow::Buffer::FromString(std::move(header))));
    return Encoded{{std::move(bytes)}};
  }

  absl::StatusOr<Encoded> Encode(std::span<const Piece> block) override {
    Encoded encoded;
    for (const Piece& piece : block) {
      ASSIGN_OR_RETURN(auto text, piece.is_copy ? CopiedText(*piece.rows) : NewText(*piece.rows));
      ASSIGN_OR_RETURN(encoded.bytes.emplace_back(), Recode(Defused(std::move(text))));
    }
    return encoded;
  }

  bool copies_records() const override { return continues_; }

  // The piece has one binary column of whole lines.
  absl::StatusOr<Piece> CopyRecords(const Records& given,
                                    const arrow::RecordBatch* extra) const override {
    const std::vector<Record>& records = given.rows;
    if (!extra && AreOneRun(records)) return Lend(given);
    LineWriter::Extender extend;
    if (extra) {
      ASSIGN_OR_RETURN(extend, lines_->MakeExtender(*extra));
    }
    size_t bytes = style_.line_ending.size();
    for (const Record& record : records) bytes += record.text.size() + record.ending_bytes;
    std::string text;
    text.reserve(bytes);
    std::vector<int32_t> ends = {0};
    for (size_t row = 0; row < records.size(); ++row) {
      const Record& record = records[row];
      extend ? extend(record.text, row, text) : void(text += record.text);
      text += record.ending_bytes > 0 ? record.ending() : style_.line_ending;
      ends.push_back(text.size());
    }
    return PieceOfLines(std::move(ends), arrow::Buffer::FromString(std::move(text)));
  }

 private:
  using BufferPointer = std::shared_ptr<arrow::Buffer>;

  static absl::StatusOr<BufferPointer> CopiedText(const arrow::RecordBatch& rows) {
    const auto lines = std::static_pointer_cast<arrow::BinaryArray>(rows.column(0));
    return arrow::SliceBuffer(lines->value_data(), lines->value_offset(0),
                              lines->total_values_length());
  }

  absl::StatusOr<BufferPointer> NewText(const arrow::RecordBatch& rows) const {
    std::string text;
    text.reserve(rows.num_rows() * lines_->width() * kBytesPerValue);
    RETURN_IF_ERROR(lines_->AppendRows(rows, text));
    return arrow::Buffer::FromString(std::move(text));
  }

  BufferPointer Defused(BufferPointer text) const {
    if (!defuses_) return text;
    return arrow::Buffer::FromString(DefuseFormulas(std::string_view(*text), style_.syntax));
  }

  absl::StatusOr<BufferPointer> Recode(BufferPointer text) const {
    if (style_.encoding == kUtf8 || text->size() == 0) return text;
    ASSIGN_OR_RETURN(std::string bytes, EncodeText(std::string_view(*text), style_.encoding));
    return arrow::Buffer::FromString(std::move(bytes));
  }

  const bool continues_;
  const bool defuses_;
  const TextStyle style_;
  std::unique_ptr<LineWriter> lines_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Encoder>> MakeTextEncoder(const SinkOptions& options) {
  auto encoder = std::make_unique<TextEncoder>(options);
  RETURN_IF_ERROR(encoder->Open(options));
  return encoder;
}

}  // namespace ballast::io
