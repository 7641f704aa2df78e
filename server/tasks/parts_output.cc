// Every kind of result can write itself as one Arrow stream, in batches of fixed row numbers. That
// stream is decoded as it is written, and its batches go to a PartsSink.

#include "server/tasks/parts_output.h"

#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "arrow/buffer.h"
#include "arrow/io/interfaces.h"
#include "arrow/ipc/reader.h"
#include "arrow/record_batch.h"

#include "base/status_macros.h"
#include "core/io/arrow_status.h"
#include "core/io/parts/partition_folders.h"
#include "core/io/parts/parts_sink.h"
#include "core/table/columns.h"

namespace ballast::server {
namespace {

class PartsListener final : public arrow::ipc::Listener {
 public:
  PartsListener(const std::vector<std::string>& partition_by, PartsWriter& parts, ThreadPool& pool)
      : partition_by_(partition_by), parts_(parts), pool_(pool) {}

  arrow::Status OnSchemaDecoded(std::shared_ptr<arrow::Schema> schema) override {
    return io::ToArrow(Open(*schema));
  }
  arrow::Status OnRecordBatchDecoded(std::shared_ptr<arrow::RecordBatch> batch) override {
    return io::ToArrow(sink_->Write(*batch));
  }

  absl::Status Finish() {
    return sink_ ? sink_->Finish() : absl::InternalError("the rows have no schema");
  }

 private:
  absl::Status Open(const arrow::Schema& schema) {
    ASSIGN_OR_RETURN(std::vector<int> columns, FindPartitionColumns(schema, partition_by_));
    ASSIGN_OR_RETURN(sink_, io::PartsSink::Create(schema, {.partition_columns = std::move(columns)},
                                                  parts_, pool_));
    return absl::OkStatus();
  }

  const std::vector<std::string>& partition_by_;
  PartsWriter& parts_;
  ThreadPool& pool_;
  std::unique_ptr<io::PartsSink> sink_;
};

class DecodingStream final : public arrow::io::OutputStream {
 public:
  explicit DecodingStream(std::shared_ptr<arrow::ipc::Listener> listener)
      : decoder_(std::move(listener)) {}

  // Batches refer to the bytes that they were decoded from, so those must be a buffer of their own.
  arrow::Status Write(const void* data, int64_t size) override {
    return Write(arrow::Buffer::FromString(std::string(static_cast<const char*>(data), size)));
  }
  arrow::Status Write(const std::shared_ptr<arrow::Buffer>& bytes) override {
    position_ += bytes->size();
    return decoder_.Consume(bytes);
  }
  arrow::Result<int64_t> Tell() const override { return position_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

 private:
  arrow::ipc::StreamDecoder decoder_;
  int64_t position_ = 0;
};

}  // namespace

absl::Status CheckPartsOptions(const io::SinkOptions& options) {
  const std::string_view name = absl::StripSuffix(options.name, "/");
  const io::Format format =
      options.format.value_or(io::FormatOfName(name).value_or(io::Format::kParquet));
  std::string_view other;
  if (format != io::Format::kParquet) {
    other = io::FormatName(format);
  } else if (options.compression.value_or(io::CompressionOfName(name)) != io::Compression::kNone) {
    other = "compression";
  } else if (options.spreadsheet_safe) {
    other = "`spreadsheet_safe`";
  } else {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "the parts of the folder ", options.name, " would be plain Parquet, but its name ",
      "or its options ask for ", other, "; write one file instead"));
}

absl::StatusOr<std::vector<int>> FindPartitionColumns(
    const arrow::Schema& schema, const std::vector<std::string>& partition_by) {
  std::vector<int> columns;
  for (const std::string& name : partition_by) {
    ASSIGN_OR_RETURN(columns.emplace_back(), table::FindColumn(schema, name, "partition"));
  }
  RETURN_IF_ERROR(io::CheckPartitionColumns(schema, columns));
  return columns;
}

absl::Status WriteParts(const ResultRows& rows, const std::vector<std::string>& partition_by,
                        PartsWriter& parts, ThreadPool& pool, const Progress& progress) {
  const auto listener = std::make_shared<PartsListener>(partition_by, parts, pool);
  DecodingStream stream(listener);
  RETURN_IF_ERROR(rows.write(
      0, rows.rows, {.format = io::Format::kArrowStream, .long_batches = true}, stream, progress));
  return listener->Finish();
}

}  // namespace ballast::server
