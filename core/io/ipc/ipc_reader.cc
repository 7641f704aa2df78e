#include "core/io/ipc/ipc_reader.h"

#include <algorithm>
#include <atomic>
#include <functional>
#include <utility>

#include "arrow/array/array_base.h"
#include "arrow/io/interfaces.h"
#include "arrow/ipc/reader.h"
#include "arrow/record_batch.h"

#include "base/status_macros.h"
#include "core/io/arrow_pointers.h"
#include "core/io/arrow_status.h"
#include "core/io/columnar/dictionaries.h"
#include "core/io/columnar/plain_types.h"
#include "core/io/files/decode_budget.h"
#include "core/io/files/read_ahead.h"

namespace ballast::io {
namespace {

// Larger batches are delivered in slices, so that several threads can work on one.
constexpr int64_t kSliceRows = 65'536;

int64_t LeafValues(const arrow::ArrayData& data) {
  int64_t values = 0;
  for (const auto& child : data.child_data) values += LeafValues(*child);
  // Columns of nulls have no bytes, so they can claim any length.
  return std::min(data.child_data.empty() ? data.length : values, kMaxBlockBytes + 1);
}

absl::Status ExplainIpcError(const absl::Status& status) {
  if (!absl::IsInvalidArgument(status)) return status;
  return Within("the Arrow data is truncated or damaged", status);
}

// The batches of one part, from front to back.
class BatchCursor {
 public:
  absl::Status Open(Format format, const Input& input) {
    limit_ = input.block_limit();
    const DecodeBudget budget(limit_);
    auto options = arrow::ipc::IpcReadOptions::Defaults();
    options.memory_pool = DecodeBudget::pool();
    options.use_threads = false;
    options.ensure_alignment = arrow::ipc::Alignment::kDataTypeSpecificAlignment;
    if (format == Format::kArrowFile) {
      ASSIGN_OR_RETURN(auto file, input.OpenFile());
      if (input.is_object()) file = ReadRunsAhead(std::move(file), input.bytes());
      ASSIGN_OR_RETURN(file_, FromArrow(arrow::ipc::RecordBatchFileReader::Open(file, options)));
    } else {
      ASSIGN_OR_RETURN(bytes_, input.OpenStream());
      ASSIGN_OR_RETURN(stream_,
                       FromArrow(arrow::ipc::RecordBatchStreamReader::Open(bytes_, options)));
    }
    return absl::OkStatus();
  }

  std::shared_ptr<arrow::Schema> schema() const {
    return file_ ? file_->schema() : stream_->schema();
  }

  // Null at the end.
  absl::StatusOr<BatchPointer> Next() {
    const DecodeBudget budget(limit_);
    BatchPointer batch;
    if (stream_) {
      ASSIGN_OR_RETURN(batch, FromArrow(stream_->Next()));
    } else if (next_ < file_->num_record_batches()) {
      ASSIGN_OR_RETURN(batch, FromArrow(file_->ReadRecordBatch(next_++)));
    }
    if (!batch) return batch;
    RETURN_IF_ERROR(FromArrow(batch->Validate()));
    for (const auto& column : batch->column_data()) {
      if (std::max(column->length, LeafValues(*column)) > limit_) return BlockTooLarge(limit_);
    }
    RETURN_IF_ERROR(FromArrow(batch->ValidateFull()));
    return batch;
  }

  absl::Status Skip() {
    if (stream_) return Next().status();
    ++next_;
    return absl::OkStatus();
  }

  // Streams that were joined into one file would otherwise lose all rows but the first's.
  absl::Status CheckEnd() {
    if (!bytes_) return absl::OkStatus();
    ASSIGN_OR_RETURN(const auto rest, FromArrow(bytes_->Read(1)));
    if (rest->size() == 0) return absl::OkStatus();
    return absl::InvalidArgumentError("more bytes follow the end of the stream");
  }

 private:
  int64_t limit_ = 0;
  std::shared_ptr<arrow::ipc::RecordBatchFileReader> file_;
  int next_ = 0;
  std::shared_ptr<arrow::io::InputStream> bytes_;
  std::shared_ptr<arrow::RecordBatchReader> stream_;
};

class IpcReader final : public Reader {
 public:
  IpcReader(Format format, std::vector<Input> inputs, ThreadPool& pool)
      : Reader(std::move(inputs), pool), batch_rows_(inputs_.size()) {
    info_.format = format;
    info_.part_rows.resize(inputs_.size());
  }

  absl::Status Survey(const Progress& progress) {
    if (info_.format == Format::kArrowFile) RETURN_IF_ERROR(UnpackInputs());
    std::vector<std::shared_ptr<arrow::Schema>> schemas(inputs_.size());
    std::atomic<int64_t> values = 0;
    std::atomic<int> parts_done = 0;
    std::vector<Dictionaries> dictionaries(inputs_.size());
    RETURN_IF_ERROR(pool_.ForEach(inputs_.size(), [&](int64_t part) -> absl::Status {
      const Input& input = inputs_[part];
      BatchCursor cursor;
      RETURN_IF_ERROR(input.NameInError(ExplainIpcError(cursor.Open(info_.format, input))));
      schemas[part] = cursor.schema();
      while (true) {
        RETURN_IF_ERROR(progress.Report(1.0 * parts_done / inputs_.size()));
        const absl::StatusOr<BatchPointer> batch = cursor.Next();
        if (!batch.ok()) return input.NameInError(ExplainIpcError(batch.status()));
        if (*batch == nullptr) break;
        dictionaries[part].Meet(**batch);
        batch_rows_[part].push_back((*batch)->num_rows());
        info_.part_rows[part] += (*batch)->num_rows();
        for (const auto& column : (*batch)->column_data()) values += LeafValues(*column);
      }
      ++parts_done;
      return input.NameInError(ExplainIpcError(cursor.CheckEnd()));
    }));
    info_.values = values;
    ASSIGN_OR_RETURN(parts_, SettleSchema(inputs_, schemas, info_));
    const int columns = info_.schema->num_fields();
    Dictionaries all;
    for (size_t part = 0; part < inputs_.size(); ++part)
      all.Merge(dictionaries[part], parts_[part], columns);
    info_.dictionaries = all.Get(columns);
    return absl::OkStatus();
  }

  absl::Status Schedule(const PartScan& scan, Pipeline& pipeline) const override {
    BatchCursor cursor;
    RETURN_IF_ERROR(cursor.Open(info_.format, inputs_[scan.part]));
    const std::shared_ptr<arrow::Schema> schema = Project(*info_.schema, scan.columns);
    const int64_t limit = inputs_[scan.part].block_limit();
    const PartColumns& part = parts_[scan.part];
    int64_t next_row = 0;
    for (const int64_t rows : batch_rows_[scan.part]) {
      const int64_t first_row = std::exchange(next_row, next_row + rows);
      if (first_row >= scan.end_row) break;
      if (next_row <= scan.begin_row) {
        RETURN_IF_ERROR(cursor.Skip());
        continue;
      }
      ASSIGN_OR_RETURN(BatchPointer batch, cursor.Next());
      if (!batch || batch->num_rows() != rows) return ChangedError();
      ASSIGN_OR_RETURN(batch, FromArrow(batch->SelectColumns(part.Stored(scan.columns))));
      batch = part.Complete(scan.columns, *batch);
      const int64_t end = std::min(next_row, scan.end_row);
      for (int64_t row = std::max(first_row, scan.begin_row); row < end; row += kSliceRows) {
        const BatchPointer slice = batch->Slice(row - first_row, kSliceRows);
        RETURN_IF_ERROR(pipeline.Add([&scan, schema, row, slice, limit] {
          return scan.deliver(PlainBatch(schema, row, *slice, limit));
        }));
      }
    }
    return absl::OkStatus();
  }

 private:
  std::vector<std::vector<int64_t>> batch_rows_;  // By part.
  std::vector<PartColumns> parts_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Reader>> OpenIpcReader(Format format, std::vector<Input> inputs,
                                                      ThreadPool& pool, const Progress& progress) {
  auto reader = std::make_unique<IpcReader>(format, std::move(inputs), pool);
  RETURN_IF_ERROR(reader->Survey(progress));
  return reader;
}

}  // namespace ballast::io
