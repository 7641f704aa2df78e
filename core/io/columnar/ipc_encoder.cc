// Blocks are serialised in parallel. Arrow's own writer is shown the same batches in order, with
// its output for them discarded, and so supplies the header and a footer with the right offsets.

#include "core/io/columnar/ipc_encoder.h"

#include <string>
#include <utility>

#include "arrow/buffer.h"
#include "arrow/io/interfaces.h"
#include "arrow/ipc/writer.h"
#include "arrow/record_batch.h"

#include "base/status_macros.h"
#include "core/io/arrow_status.h"

namespace ballast::io {
namespace {

constexpr int64_t kBlockValues = 1 << 18;

// Counts every byte, and keeps those that come while it is listening.
class Tap final : public arrow::io::OutputStream {
 public:
  // What `action` writes.
  absl::StatusOr<Encoded> Listen(const std::function<arrow::Status()>& action) {
    heard_.emplace();
    RETURN_IF_ERROR(FromArrow(action()));
    return Encoded{{arrow::Buffer::FromString(*std::exchange(heard_, std::nullopt))}};
  }

  using arrow::io::OutputStream::Write;
  arrow::Status Write(const void* data, int64_t bytes) override {
    if (heard_) heard_->append(static_cast<const char*>(data), bytes);
    position_ += bytes;
    return arrow::Status::OK();
  }
  arrow::Result<int64_t> Tell() const override { return position_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

 private:
  std::optional<std::string> heard_;
  int64_t position_ = 0;
};

class IpcEncoder final : public Encoder {
 public:
  explicit IpcEncoder(const SinkOptions& options)
      : schema_(options.schema),
        is_file_(options.format == Format::kArrowFile),
        block_rows_(RowsPerBlock(kBlockValues, ValuesPerRow(options))) {}

  int64_t block_rows() const override { return block_rows_; }

  absl::StatusOr<Encoded> Header() override {
    // Of Arrow's writers, only this one writes the header before it has a batch.
    namespace ipc = arrow::ipc::internal;
    ASSIGN_OR_RETURN(auto payloads, FromArrow(is_file_ ? ipc::MakePayloadFileWriter(&tap_, schema_)
                                                       : ipc::MakePayloadStreamWriter(&tap_)));
    return tap_.Listen(
        [&] { return ipc::OpenRecordBatchWriter(std::move(payloads), schema_).Value(&writer_); });
  }

  absl::StatusOr<Encoded> Encode(std::span<const Piece> block) override {
    ASSIGN_OR_RETURN(const auto batch, Join(block));
    ASSIGN_OR_RETURN(auto bytes, FromArrow(arrow::ipc::SerializeRecordBatch(
                                     *batch, arrow::ipc::IpcWriteOptions::Defaults())));
    return Encoded{{std::move(bytes)}, [this, batch](int64_t /*offset*/) {
                     return FromArrow(writer_->WriteRecordBatch(*batch));
                   }};
  }

  absl::StatusOr<Encoded> Footer() override {
    return tap_.Listen([&] { return writer_->Close(); });
  }

 private:
  const std::shared_ptr<arrow::Schema> schema_;
  const bool is_file_;
  const int64_t block_rows_;
  Tap tap_;
  std::unique_ptr<arrow::ipc::RecordBatchWriter> writer_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Encoder>> MakeIpcEncoder(const SinkOptions& options) {
  return std::make_unique<IpcEncoder>(options);
}

}  // namespace ballast::io
