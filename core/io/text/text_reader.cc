#include "core/io/text/text_reader.h"

#include <algorithm>
#include <atomic>
#include <numeric>
#include <utility>

#include "absl/strings/str_cat.h"
#include "arrow/buffer.h"
#include "arrow/io/interfaces.h"
#include "arrow/record_batch.h"
#include "arrow/type.h"

#include "base/cancellation.h"
#include "base/status_macros.h"
#include "base/text.h"
#include "core/io/arff/arff_header.h"
#include "core/io/arrow_pointers.h"
#include "core/io/arrow_status.h"
#include "core/io/columnar/plain_types.h"
#include "core/io/csv/sample.h"
#include "core/io/file_format.h"
#include "core/io/files/read_ahead.h"
#include "core/io/limits.h"
#include "core/io/text/chunker.h"
#include "core/io/text/encoding.h"
#include "core/io/text/parser.h"

namespace ballast::io {
namespace {

// Guesses rest on the start of a part: this much, or more until it has enough lines.
constexpr int64_t kHeadBytes = 256 * kKiB;
constexpr int64_t kHeadLines = 64;
// A cell of one digit and its delimiter becomes eight bytes, and has its place noted on the way.
constexpr int64_t kDecodedPerByte = 8;
// For progress through compressed text, whose length is unknown.
constexpr double kTypicalCompressionRatio = 4;
// A file of fewer chunks than this is surveyed as a stream, alongside the parts that follow it.
constexpr int64_t kLeastChunksInPlace = 8;

absl::StatusOr<BufferPointer> ReadExactly(arrow::io::RandomAccessFile& file, int64_t position,
                                          int64_t bytes) {
  ASSIGN_OR_RETURN(BufferPointer text, FromArrow(file.ReadAt(position, bytes)));
  if (text->size() != bytes) return ChangedError();
  return text;
}

// The length of the whole lines among the `bytes` at `position`, of which it reads only the end.
absl::StatusOr<int64_t> WholeLineBytes(arrow::io::RandomAccessFile& file, int64_t position,
                                       int64_t bytes, bool cr_ends_line) {
  for (int64_t tail = 4 * kKiB;; tail *= 4) {
    const int64_t skipped = std::max<int64_t>(bytes - tail, 0);
    ASSIGN_OR_RETURN(const BufferPointer text,
                     ReadExactly(file, position + skipped, bytes - skipped));
    const int64_t whole = WholeRecordBytes(std::string_view(*text), {.cr_ends_line = cr_ends_line});
    if (whole > 0 || skipped == 0) return skipped + whole;
  }
}

// The first line of `text` that is not UTF-8, if there is one.
std::optional<Record> FindInvalidLine(std::string_view text, bool cr_ends_line) {
  if (IsUtf8(text)) return std::nullopt;
  RecordSplitter lines(text, {.cr_ends_line = cr_ends_line});
  std::optional<Record> line = lines.Next();
  while (line && IsUtf8(line->text)) line = lines.Next();
  return line;
}

std::string FirstLineEnding(std::string_view head, const Syntax& syntax) {
  const std::optional<Record> first = RecordSplitter(head, syntax).Next();
  if (first && first->ending_bytes > 0) return std::string(first->ending());
  return "\n";
}

class TextReader final : public Reader {
 public:
  TextReader(Format format, std::vector<Input> inputs, std::vector<TextFilter> filters,
             const ReadOptions& options, bool backslashes, ThreadPool& pool)
      : Reader(std::move(inputs), pool),
        filters_(std::move(filters)),
        options_(options),
        backslashes_(backslashes),
        parts_(inputs_.size()) {
    info_.format = format;
    info_.part_rows.resize(inputs_.size());
  }

  absl::Status Survey(const Progress& progress) {
    double total = 0;
    for (const Input& input : inputs_) total += input.bytes();
    double done = 0;
    Pipeline pipeline(pool_);
    for (size_t part = 0; part < inputs_.size(); done += inputs_[part++].bytes()) {
      const Progress share = progress.Part(done / total, (done + inputs_[part].bytes()) / total);
      const absl::Status status = SurveyPart(part, share, pipeline);
      if (status.ok()) continue;
      RETURN_IF_ERROR(pipeline.Finish());
      return inputs_[part].NameInError(status);
    }
    RETURN_IF_ERROR(pipeline.Finish());
    for (size_t part = 0; part < parts_.size(); ++part) {
      info_.part_rows[part] -= parts_[part].last_blank_rows;
    }
    return Resolve();
  }

  // Returns whether the survey met quotes after backslashes, which the start of the table did not
  // show.
  bool missed_backslashes() const { return missed_backslashes_; }

  absl::Status Schedule(const PartScan& scan, Pipeline& pipeline) const override {
    const Input& input = inputs_[scan.part];
    const PartIndex& index = parts_[scan.part];
    // Plain files are read by the tasks; anything else only from front to back.
    std::shared_ptr<arrow::io::RandomAccessFile> file;
    TextStream stream;
    if (index.file_offset) {
      ASSIGN_OR_RETURN(file, input.OpenFile());
    } else {
      ASSIGN_OR_RETURN(stream, OpenPart(scan.part));
    }
    const std::shared_ptr<arrow::Schema> schema = Project(*info_.schema, scan.columns);
    const int64_t batch_rows = parser_->batch_rows();
    int64_t position = 0;
    for (const Chunk& chunk : index.chunks) {
      if (chunk.first_row >= scan.end_row) break;
      BufferPointer text;
      if (!file) {
        RETURN_IF_ERROR(FromArrow(stream.text->Advance(chunk.offset - position)));
        ASSIGN_OR_RETURN(text, FromArrow(stream.text->Read(chunk.bytes)));
        position = chunk.offset + chunk.bytes;
      }
      const int64_t end = std::min(chunk.first_row + chunk.rows, scan.end_row);
      for (int64_t first = chunk.first_row; first < end; first += batch_rows) {
        if (std::min(first + batch_rows, end) <= scan.begin_row) continue;
        RETURN_IF_ERROR(pipeline.Add([this, &scan, &index, &chunk, first, schema, file, text] {
          const absl::StatusOr<BufferPointer> read =
              file ? FromArrow(file->ReadAt(*index.file_offset + chunk.offset, chunk.bytes)) : text;
          return scan.deliver(read.ok() ? Decode(chunk, first, *read, scan, schema)
                                        : read.status());
        }));
      }
    }
    return absl::OkStatus();
  }

  absl::StatusOr<arrow::ArrayVector> DecodeRecords(std::span<const Record> records) const override {
    std::vector<int> columns(info_.schema->num_fields());
    std::iota(columns.begin(), columns.end(), 0);
    return parser_->Decode(records, columns);
  }

 private:
  struct Chunk {
    int64_t offset = 0;  // In the part's TextStream.
    int64_t bytes = 0;
    int64_t first_row = 0;
    int64_t rows = 0;
    bool spans_lines = false;  // This says whether a record does.
  };

  struct PartIndex {
    // Where the TextStream starts in the file, if it is the file's own bytes.
    std::optional<int64_t> file_offset;
    std::vector<Chunk> chunks;
    int64_t lines = 0;  // So far.
    // Where a blank line is a row of one missing cell, those at the end still are none.
    int64_t last_blank_rows = 0;
    // This says whether SurveyInPlace has cut a record in two.
    bool has_bad_cut = false;
  };

  struct Split {
    std::vector<Record> rows;
    int32_t lines = 0;
    int32_t records = 0;
    bool ends_in_line_ending = false;  // One that is outside quotes.
  };

  absl::StatusOr<TextStream> OpenPart(int part) const {
    ASSIGN_OR_RETURN(TextStream stream, OpenText(inputs_[part], options_.encoding));
    if (filters_.empty() || !filters_[part]) return stream;
    stream.text = filters_[part](std::move(stream.text));
    stream.file_offset.reset();
    return stream;
  }

  Split SplitRows(std::string_view text, bool may_span_lines) const {
    Split split;
    Syntax syntax = parser_->syntax();
    if (!may_span_lines) syntax.quote = '\0';
    RecordSplitter splitter(text, syntax);
    for (; const std::optional<Record> record = splitter.Next(); ++split.records) {
      if (parser_->IsRow(record->text)) split.rows.push_back(*record);
      split.ends_in_line_ending = record->ending_bytes > 0;
    }
    split.lines = splitter.lines();
    return split;
  }

  // Takes the part's preamble from `chunker` and returns its length. The first part sets the style.
  absl::StatusOr<int64_t> StartPart(int part, const TextStream& stream, Chunker& chunker) {
    ASSIGN_OR_RETURN(const std::string_view head,
                     ReadHead(chunker, info_.format, options_.skip_lines.value_or(0)));
    if (const std::optional<Record> invalid = FindInvalidLine(head, DetectCrEndsLine(head))) {
      return UndecodableError(invalid->line + 1, kUtf8);
    }
    if (part == 0) {
      ASSIGN_OR_RETURN(parser_, Describe(info_.format).make_parser(head, options_, backslashes_));
      style_ = {.syntax = parser_->syntax(),
                .encoding = stream.encoding,
                .byte_order_mark = stream.has_mark,
                .line_ending = FirstLineEnding(head, parser_->syntax())};
    }
    ASSIGN_OR_RETURN(const size_t preamble, parser_->PreambleBytes(head));
    parts_[part].lines = CountLineEndings(head.substr(0, preamble), style_.syntax);
    parts_[part].file_offset = stream.file_offset;
    chunker.Skip(preamble);
    return preamble;
  }

  absl::Status SurveyPart(int part, const Progress& progress, Pipeline& pipeline) {
    const Input& input = inputs_[part];
    ASSIGN_OR_RETURN(const TextStream stream, OpenPart(part));
    Chunker chunker(stream.text);
    ASSIGN_OR_RETURN(int64_t offset, StartPart(part, stream, chunker));
    const int64_t chunk_bytes =
        std::min(parser_->batch_bytes(), input.block_limit() / kDecodedPerByte);
    if (stream.file_offset && !input.is_object() &&
        input.bytes() >= kLeastChunksInPlace * chunk_bytes) {
      ASSIGN_OR_RETURN(const auto file, input.OpenFile());
      ASSIGN_OR_RETURN(offset, SurveyInPlace(part, file, offset, chunk_bytes, progress, pipeline));
      chunker = Chunker(ReadAhead(file, input.bytes(), *stream.file_offset + offset));
    }
    const double length =
        input.bytes() * (input.compression() == Compression::kNone ? 1 : kTypicalCompressionRatio);
    while (true) {
      const absl::StatusOr<BufferPointer> text = chunker.Next(chunk_bytes, style_.syntax);
      if (absl::IsOutOfRange(text.status())) {
        RETURN_IF_ERROR(pipeline.Finish());
        return Within(Place{.first_line = parts_[part].lines + 1}.Line(0), text.status());
      }
      if (!text.ok() || (*text)->size() == 0) return text.status();
      const Progress share = progress.Part(0, std::min(offset / length, 1.0));
      RETURN_IF_ERROR(pipeline.Add([this, part, offset, share, text = *text] {
        const std::string_view view(*text);
        return SurveyChunk(part, offset, view, SplitRows(view, /*may_span_lines=*/true), share);
      }));
      offset += (*text)->size();
    }
  }

  // Surveys a plain file from `start` on, and returns the offset of the text that is left. Each
  // task reads its own chunk, so no one thread passes over all the text. That takes a guess, which
  // is that the last line ending within a chunk's size ends a record. The first wrong one stops
  // this.
  absl::StatusOr<int64_t> SurveyInPlace(int part,
                                        const std::shared_ptr<arrow::io::RandomAccessFile>& file,
                                        int64_t start, int64_t chunk_bytes,
                                        const Progress& progress, Pipeline& pipeline) {
    PartIndex& index = parts_[part];
    const int64_t base = *index.file_offset;
    const int64_t size = inputs_[part].bytes() - base;
    for (int64_t offset = start; offset + chunk_bytes < size && !index.has_bad_cut;) {
      ASSIGN_OR_RETURN(const int64_t bytes, WholeLineBytes(*file, base + offset, chunk_bytes,
                                                           style_.syntax.cr_ends_line));
      if (bytes == 0) break;
      const Progress share = progress.Part(0, 1.0 * offset / size);
      RETURN_IF_ERROR(pipeline.Add([this, &index, part, file, base, offset, bytes,
                                    share]() -> absl::StatusOr<Pipeline::Step> {
        const absl::StatusOr<BufferPointer> read = ReadExactly(*file, base + offset, bytes);
        if (!read.ok()) return inputs_[part].NameInError(read.status());
        const std::string_view text(**read);
        const Split split = SplitRows(text, /*may_span_lines=*/true);
        return [&index, step = split.ends_in_line_ending
                                   ? SurveyChunk(part, offset, text, split, share)
                                   : nullptr] {
          index.has_bad_cut |= !step;
          return index.has_bad_cut ? absl::OkStatus() : step();
        };
      }));
      offset += bytes;
    }
    RETURN_IF_ERROR(pipeline.Finish());
    return index.chunks.empty() ? start : index.chunks.back().offset + index.chunks.back().bytes;
  }

  Pipeline::Step SurveyChunk(int part, int64_t offset, std::string_view text, const Split& split,
                             const Progress& progress) {
    const Syntax& syntax = parser_->syntax();
    if (const std::optional<Record> invalid = FindInvalidLine(text, syntax.cr_ends_line)) {
      return [this, part, line = invalid->line] {
        return inputs_[part].NameInError(UndecodableError(parts_[part].lines + line + 1, kUtf8));
      };
    }
    if (!syntax.backslashes && HasBackslashedQuote(text, syntax)) missed_backslashes_ = true;
    const auto is_filled = [](const Record& row) { return !row.text.empty(); };
    const int64_t blanks =
        std::find_if(split.rows.rbegin(), split.rows.rend(), is_filled) - split.rows.rbegin();
    return [this, part, progress, blanks, lines = split.lines,
            chunk = Chunk{offset, std::ssize(text), 0, std::ssize(split.rows),
                          split.lines > split.records},
            merge = parser_->Survey(split.rows)] {
      PartIndex& index = parts_[part];
      const absl::Status merged = merge({inputs_[part].name(), index.lines + 1});
      if (!merged.ok()) return inputs_[part].NameInError(merged);
      index.lines += lines;
      index.last_blank_rows = blanks + (blanks == chunk.rows ? index.last_blank_rows : 0);
      index.chunks.push_back(chunk);
      index.chunks.back().first_row = info_.part_rows[part];
      info_.part_rows[part] += chunk.rows;
      return progress.Report(1);
    };
  }

  absl::Status Resolve() {
    RETURN_IF_ERROR(parser_->Resolve(info_, style_));
    info_.text = info_.stored_text = std::make_shared<TextStyle>(std::move(style_));
    return absl::OkStatus();
  }

  // Decodes the batch of a chunk that starts at `first_row` of the part.
  absl::StatusOr<Batch> Decode(const Chunk& chunk, int64_t first_row, const BufferPointer& text,
                               const PartScan& scan,
                               const std::shared_ptr<arrow::Schema>& schema) const {
    auto records =
        std::make_shared<Records>(text, SplitRows(std::string_view(*text), chunk.spans_lines).rows);
    if (text->size() != chunk.bytes || records->rows.size() != chunk.rows) return ChangedError();
    const int64_t skipped = first_row - chunk.first_row;
    const int64_t rows = std::min(chunk.rows - skipped, parser_->batch_rows());
    if (rows < chunk.rows) {
      const auto first = records->rows.begin() + skipped;
      records->rows = std::vector<Record>(first, first + rows);
    }
    arrow::ArrayVector arrays;
    if (!scan.columns.empty()) {
      if (!IsUtf8(std::string_view(*text))) return ChangedError();
      ASSIGN_OR_RETURN(arrays, parser_->Decode(records->rows, scan.columns));
    }
    return Batch{first_row, arrow::RecordBatch::Make(schema, rows, std::move(arrays)),
                 std::move(records)};
  }

  const std::vector<TextFilter> filters_;
  const ReadOptions options_;
  const bool backslashes_;
  std::atomic<bool> missed_backslashes_ = false;
  std::unique_ptr<TextParser> parser_;
  std::vector<PartIndex> parts_;
  // Until the table is settled.
  TextStyle style_;
};

}  // namespace

absl::StatusOr<std::string_view> ReadHead(Chunker& chunker, Format format, int skip_lines) {
  const bool is_declared = format == Format::kArff || format == Format::kKeel;
  for (int64_t bytes = kHeadBytes;; bytes *= 2) {
    RETURN_IF_ERROR(CheckCancelled());
    ASSIGN_OR_RETURN(const std::string_view head, chunker.Peek(bytes));
    if (chunker.exhausted()) return head;
    if (bytes >= kMaxRecordBytes && head.empty()) {
      return absl::OutOfRangeError(
          absl::StrCat("line 1 is longer than the limit of ", kMaxRecordBytes / kMiB, " MiB"));
    }
    const std::string_view rows = is_declared ? AfterDeclarations(head) : head;
    const int64_t lines = CountLineEndings(rows, {});
    if (lines - skip_lines >= kHeadLines || bytes >= kMaxRecordBytes) return head;
  }
}

absl::StatusOr<std::unique_ptr<Reader>> OpenTextReader(ReaderRequest request,
                                                       std::vector<TextFilter> filters) {
  auto& [format, inputs, options, pool, progress] = request;
  auto reader =
      std::make_unique<TextReader>(format, inputs, filters, options, /*backslashes=*/false, pool);
  const absl::Status status = reader->Survey(progress);
  if (!options.backslashes && reader->missed_backslashes() &&
      (status.ok() || absl::IsInvalidArgument(status))) {
    auto second =
        std::make_unique<TextReader>(format, std::move(inputs), std::move(filters), options,
                                     /*backslashes=*/true, pool);
    absl::Status again = second->Survey(progress);
    if (again.ok()) return second;
    if (!absl::IsInvalidArgument(again)) return again;
  }
  RETURN_IF_ERROR(status);
  return reader;
}

}  // namespace ballast::io
