// A small row group is decoded whole, as one task. A large one is decoded a batch at a time, its
// columns in parallel, so that neither memory nor speed depends on how the file was cut.

#include "core/io/parquet/parquet_reader.h"

#include <algorithm>
#include <atomic>
#include <span>
#include <utility>

#include "arrow/io/interfaces.h"
#include "arrow/record_batch.h"
#include "parquet/arrow/reader.h"
#include "parquet/arrow/schema.h"
#include "parquet/exception.h"
#include "parquet/file_reader.h"
#include "parquet/metadata.h"

#include "base/arithmetic.h"
#include "base/memory_tracker.h"
#include "base/status_macros.h"
#include "core/io/arrow_pointers.h"
#include "core/io/arrow_status.h"
#include "core/io/columnar/plain_types.h"
#include "core/io/files/decode_budget.h"

namespace ballast::io {
namespace {

using BytesPointer = std::shared_ptr<arrow::io::RandomAccessFile>;
using FilePointer = std::shared_ptr<parquet::arrow::FileReader>;

constexpr int64_t kBatchBytes = 8 * kMiB;
// Each column of a batch has a fixed cost, so a wide table gets larger batches if memory allows.
constexpr int64_t kBatchBytesPerColumn = 32 * kKiB;
constexpr int64_t kMaxBatchBytes = 128 * kMiB;
constexpr int64_t kBatchesPerBlockLimit = 32;
constexpr int64_t kMaxBatchRows = 131'072;
constexpr int64_t kDecodedBytesPerValue = 8;
constexpr int64_t kReadBufferBytes = 64 * kKiB;
// Each read of an object is a request.
constexpr int64_t kObjectBufferBytes = 4 * kMiB;
constexpr int kLanesPerThread = 2;
constexpr int64_t kParsedBytesPerByte = 12;  // Of a footer.
constexpr int64_t kLongestKeptFooter = 4 * kMiB;

// Runs Parquet code, which reports some damage by throwing.
template <typename Function>
auto Decoding(const Input& input, const Function& function) -> decltype(function()) {
  constexpr char kDamaged[] = "the Parquet data is truncated or damaged";
  const auto explain = [&](const absl::Status& status) {
    return absl::IsInvalidArgument(status) ? Within(kDamaged, status) : status;
  };
  try {
    const DecodeBudget budget(input.block_limit());
    auto result = function();
    if (!result.ok()) return explain(result.status());
    return result;
  } catch (const parquet::ParquetStatusException& exception) {
    return explain(FromArrow(exception.status()));
  } catch (const parquet::ParquetException& exception) {
    return explain(absl::InvalidArgumentError(exception.what()));
  }
}

// Reads the footer, unless it is given.
absl::StatusOr<FilePointer> OpenFile(const Input& input, const BytesPointer& bytes,
                                     const std::shared_ptr<parquet::FileMetaData>& footer = {}) {
  parquet::ReaderProperties properties(DecodeBudget::pool());
  properties.enable_buffered_stream();
  properties.set_buffer_size(input.is_object() ? kObjectBufferBytes : kReadBufferBytes);
  properties.set_page_checksum_verification(true);
  parquet::ArrowReaderProperties arrow_properties(/*use_threads=*/false);
  arrow_properties.set_pre_buffer(false);
  // Otherwise the UUIDs of a file that Arrow did not write are mere bytes.
  arrow_properties.set_arrow_extensions_enabled(true);
  // Microseconds reach the years 1 and 9999, which databases use as bounds; nanoseconds wrap.
  arrow_properties.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
  return Decoding(input, [&]() -> absl::StatusOr<FilePointer> {
    return FromArrow(parquet::arrow::FileReader::Make(
        DecodeBudget::pool(), parquet::ParquetFileReader::Open(bytes, properties, footer),
        arrow_properties));
  });
}

// Counts the memory that the footer will take once it is parsed. Its length ends the file, before
// the magic bytes. A length that cannot be right is left for the parser to report.
absl::Status ChargeFooter(const Input& input, arrow::io::RandomAccessFile& bytes,
                          MemoryCharge& memory) {
  struct {
    uint32_t length;
    char magic[4];
  } tail = {};
  const int64_t start = input.bytes() - int64_t{sizeof tail};
  if (start < 0) return absl::OkStatus();
  RETURN_IF_ERROR(FromArrow(bytes.ReadAt(start, sizeof tail, &tail)).status());
  if (tail.length > start || std::string_view(tail.magic, sizeof tail.magic) != "PAR1") {
    return absl::OkStatus();
  }
  return memory.SetOrRefuse(kParsedBytesPerByte * tail.length, "the file's footer",
                            "write the file with fewer, larger row groups");
}

void AppendLeaves(const parquet::arrow::SchemaField& field, std::vector<int>& leaves) {
  if (field.is_leaf()) leaves.push_back(field.column_index);
  for (const auto& child : field.children) AppendLeaves(child, leaves);
}

std::vector<int> Leaves(const parquet::arrow::FileReader& file, std::span<const int> columns) {
  std::vector<int> leaves;
  for (const int column : columns) AppendLeaves(file.manifest().schema_fields[column], leaves);
  return leaves;
}

// About what those leaves of a row group take in memory.
double DecodedBytes(const parquet::RowGroupMetaData& group, const std::vector<int>& leaves) {
  double bytes = 0;
  for (const int leaf : leaves) {
    const auto chunk = group.ColumnChunk(leaf);
    bytes += std::max<double>(chunk->total_uncompressed_size(),
                              1.0 * chunk->num_values() * kDecodedBytesPerValue);
  }
  return bytes;
}

// Returns how many rows of a row group to decode at a time.
int64_t BatchRows(const parquet::RowGroupMetaData& group, const std::vector<int>& leaves,
                  const Input& input) {
  const int64_t wide = std::min({kBatchBytesPerColumn * std::ssize(leaves), kMaxBatchBytes,
                                 input.block_limit() / kBatchesPerBlockLimit});
  const double bytes = std::max<double>(DecodedBytes(group, leaves), group.num_rows());
  if (leaves.size() == 1 && bytes <= kBatchBytes) return group.num_rows();  // It has only one lane.
  return std::clamp<int64_t>(std::max(kBatchBytes, wide) / bytes * group.num_rows(), 1,
                             kMaxBatchRows);
}

// Some columns of one row group, from front to back. They are shared out among lanes, which decode
// in parallel.
class GroupCursor {
 public:
  // The batch size belongs to `file` and is looked up at each read, so cursors cannot share one.
  GroupCursor(const Input& input, FilePointer file, ThreadPool& pool)
      : input_(input), file_(std::move(file)), pool_(pool) {}

  // The readers of thousands of columns take long to free.
  ~GroupCursor() {
    const auto free = [&](int64_t lane) {
      lanes_[lane].reset();
      return absl::OkStatus();
    };
    pool_.ForEach(lanes_.size(), free).IgnoreError();
  }

  absl::Status Open(int group, std::span<const int> columns, int64_t lanes, int64_t batch_rows) {
    file_->set_batch_size(batch_rows);
    lanes = std::min<int64_t>(lanes, columns.size());
    lanes_.resize(lanes);
    return pool_.ForEach(lanes, [&](int64_t lane) -> absl::Status {
      const size_t begin = columns.size() * lane / lanes;
      const size_t end = columns.size() * (lane + 1) / lanes;
      const std::vector<int> leaves = Leaves(*file_, columns.subspan(begin, end - begin));
      ASSIGN_OR_RETURN(lanes_[lane], Decoding(input_, [&] {
                         return FromArrow(file_->GetRecordBatchReader({group}, leaves));
                       }));
      return absl::OkStatus();
    });
  }

  absl::StatusOr<BatchPointer> Next(int64_t rows) {
    std::vector<BatchPointer> pieces(lanes_.size());
    RETURN_IF_ERROR(pool_.ForEach(lanes_.size(), [&](int64_t lane) -> absl::Status {
      ASSIGN_OR_RETURN(pieces[lane], Decoding(input_, [&] { return Decode(*lanes_[lane], rows); }));
      return absl::OkStatus();
    }));
    arrow::FieldVector fields;
    arrow::ArrayVector arrays;
    for (const BatchPointer& piece : pieces) {
      if (!schema_) std::ranges::copy(piece->schema()->fields(), std::back_inserter(fields));
      std::ranges::copy(piece->columns(), std::back_inserter(arrays));
    }
    if (!schema_) schema_ = arrow::schema(std::move(fields));
    return arrow::RecordBatch::Make(schema_, rows, std::move(arrays));
  }

 private:
  static absl::StatusOr<BatchPointer> Decode(arrow::RecordBatchReader& lane, int64_t rows) {
    ASSIGN_OR_RETURN(BatchPointer piece, FromArrow(lane.Next()));
    if (!piece || piece->num_rows() != rows) {
      return absl::InvalidArgumentError("a column has fewer rows than the footer states");
    }
    RETURN_IF_ERROR(FromArrow(piece->ValidateFull()));
    return piece;
  }

  const Input& input_;
  FilePointer file_;
  ThreadPool& pool_;
  std::vector<std::unique_ptr<arrow::RecordBatchReader>> lanes_;
  std::shared_ptr<arrow::Schema> schema_;  // Of all the lanes, from the first batch on.
};

class ParquetReader final : public Reader {
 public:
  ParquetReader(std::vector<Input> inputs, ThreadPool& pool) : Reader(std::move(inputs), pool) {
    info_.format = Format::kParquet;
    info_.part_rows.resize(inputs_.size());
  }

  absl::Status Survey(const Progress& progress) {
    RETURN_IF_ERROR(UnpackInputs());
    std::vector<std::shared_ptr<arrow::Schema>> schemas(inputs_.size());
    std::atomic<int64_t> values = 0;
    RETURN_IF_ERROR(pool_.ForEach(inputs_.size(), [&](int64_t part) -> absl::Status {
      RETURN_IF_ERROR(progress.Report(1.0 * part / inputs_.size()));
      const Input& input = inputs_[part];
      const absl::StatusOr<Footer> footer = ReadFooter(input);
      RETURN_IF_ERROR(input.NameInError(footer.status()));
      schemas[part] = footer->schema;
      info_.part_rows[part] = footer->rows;
      values += footer->values;
      const int64_t bytes = footer->parsed->size();
      if (inputs_.size() == 1 && bytes <= kLongestKeptFooter &&
          kept_memory_.TrySet(kParsedBytesPerByte * bytes)) {
        kept_footer_ = footer->parsed;
      }
      return absl::OkStatus();
    }));
    info_.values = values;
    ASSIGN_OR_RETURN(parts_, SettleSchema(inputs_, schemas, info_));
    return absl::OkStatus();
  }

  absl::Status Schedule(const PartScan& scan, Pipeline& pipeline) const override {
    const Input& input = inputs_[scan.part];
    ASSIGN_OR_RETURN(const BytesPointer bytes, input.OpenFile());
    ASSIGN_OR_RETURN(const FilePointer file, OpenFile(input, bytes, kept_footer_));
    if (file->manifest().schema_fields.size() != parts_[scan.part].size()) return ChangedError();
    const auto metadata = file->parquet_reader()->metadata();
    const std::vector<int> leaves = Leaves(*file, parts_[scan.part].Stored(scan.columns));
    int64_t next_row = 0;
    FilePointer unused = file;  // Each row group needs a reader of its own.
    for (int index = 0; index < metadata->num_row_groups() && next_row < scan.end_row; ++index) {
      const auto group = metadata->RowGroup(index);
      const int64_t first_row = std::exchange(next_row, next_row + group->num_rows());
      if (next_row <= scan.begin_row || next_row == first_row) continue;
      const int64_t batch_rows =
          std::min(BatchRows(*group, leaves, input), scan.end_row - first_row);
      if (!unused) {
        ASSIGN_OR_RETURN(unused, OpenFile(input, bytes, metadata));
      }
      RETURN_IF_ERROR(ScheduleGroup(std::exchange(unused, nullptr),
                                    {index, first_row, next_row, batch_rows}, scan, pipeline));
    }
    return absl::OkStatus();
  }

 private:
  struct Footer {
    std::shared_ptr<parquet::FileMetaData> parsed;
    std::shared_ptr<arrow::Schema> schema;
    int64_t rows = 0;
    int64_t values = 0;
  };

  struct Group {
    int index;
    int64_t first_row;
    int64_t end_row;
    int64_t batch_rows;
  };

  static absl::StatusOr<Footer> ReadFooter(const Input& input) {
    ASSIGN_OR_RETURN(const BytesPointer bytes, input.OpenFile());
    MemoryCharge memory;
    RETURN_IF_ERROR(ChargeFooter(input, *bytes, memory));
    ASSIGN_OR_RETURN(const FilePointer file, OpenFile(input, bytes));
    return Decoding(input, [&] { return SumUp(*file); });
  }

  static absl::StatusOr<Footer> SumUp(parquet::arrow::FileReader& file) {
    Footer footer;
    RETURN_IF_ERROR(FromArrow(file.GetSchema(&footer.schema)));
    const auto metadata = footer.parsed = file.parquet_reader()->metadata();
    for (int index = 0; index < metadata->num_row_groups(); ++index) {
      const auto group = metadata->RowGroup(index);
      if (group->num_rows() < 0 || group->num_rows() > metadata->num_rows() - footer.rows) {
        return absl::InvalidArgumentError("the row counts of the footer disagree");
      }
      footer.rows += group->num_rows();
      for (int leaf = 0; leaf < metadata->num_columns(); ++leaf) {
        footer.values += group->ColumnChunk(leaf)->num_values();
      }
    }
    return footer;
  }

  absl::Status ScheduleGroup(const FilePointer& file, const Group& group, const PartScan& scan,
                             Pipeline& pipeline) const {
    const std::shared_ptr<arrow::Schema> schema = Project(*info_.schema, scan.columns);
    const Input& input = inputs_[scan.part];
    const PartColumns& part = parts_[scan.part];
    const std::vector<int> columns = part.Stored(scan.columns);
    const auto deliver = [&scan, &input, &part, schema](
                             int64_t row, const absl::StatusOr<BatchPointer>& stored) {
      return scan.deliver(
          stored.ok()
              ? PlainBatch(schema, row, *part.Complete(scan.columns, **stored), input.block_limit())
              : stored.status());
    };
    const auto cursor = std::make_shared<GroupCursor>(input, file, pool_);
    if (const int64_t rows = group.end_row - group.first_row; rows <= group.batch_rows) {
      RETURN_IF_ERROR(cursor->Open(group.index, columns, /*lanes=*/1, rows));
      return pipeline.Add([=] { return deliver(group.first_row, cursor->Next(rows)); });
    }
    const int lanes = kLanesPerThread * pool_.threads();
    RETURN_IF_ERROR(cursor->Open(group.index, columns, lanes, group.batch_rows));
    const int64_t end = std::min(group.end_row, scan.end_row);
    for (int64_t row = group.first_row; row < end; row += group.batch_rows) {
      ASSIGN_OR_RETURN(const BatchPointer stored,
                       cursor->Next(std::min(group.batch_rows, group.end_row - row)));
      if (row + stored->num_rows() <= scan.begin_row) continue;
      RETURN_IF_ERROR(pipeline.Add([=] { return deliver(row, stored); }));
    }
    return absl::OkStatus();
  }

  std::vector<PartColumns> parts_;
  // A wide table's footer takes long to parse, so that of a single file is kept for the scans.
  std::shared_ptr<parquet::FileMetaData> kept_footer_;
  MemoryCharge kept_memory_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Reader>> OpenParquetReader(std::vector<Input> inputs,
                                                          ThreadPool& pool,
                                                          const Progress& progress) {
  auto reader = std::make_unique<ParquetReader>(std::move(inputs), pool);
  RETURN_IF_ERROR(reader->Survey(progress));
  return reader;
}

}  // namespace ballast::io
