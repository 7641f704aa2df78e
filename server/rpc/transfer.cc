#include "server/rpc/transfer.h"

#include <algorithm>
#include <limits>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "arrow/io/interfaces.h"

#include "base/arithmetic.h"
#include "base/checksum.h"
#include "base/parts_stream.h"
#include "base/status_macros.h"
#include "core/io/arrow_status.h"
#include "server/convert/options.h"
#include "server/rpc/serial_worker.h"
#include "server/tasks/compressed_files.h"
#include "server/tasks/parts_output.h"

namespace ballast::server {
namespace {

constexpr size_t kChunkBytes = kMiB;
constexpr size_t kLeastOverlappedBytes = 128 * kKiB;

void Extend(v1::Trailer& trailer, std::string_view chunk) {
  trailer.set_bytes(trailer.bytes() + chunk.size());
  trailer.set_crc32c(ExtendCrc32c(trailer.crc32c(), chunk));
}

absl::Status CheckTrailer(const v1::Trailer& claimed, const v1::Trailer& received) {
  if (claimed.bytes() != received.bytes()) {
    return absl::InvalidArgumentError(
        absl::StrCat("the upload is not whole: its trailer counts ", claimed.bytes(),
                     " bytes, but ", received.bytes(), " arrived. Upload the part again"));
  }
  if (claimed.crc32c() != received.crc32c()) {
    return absl::InvalidArgumentError(
        "the upload is damaged: its CRC32C is not its trailer's. Upload the part again");
  }
  return absl::OkStatus();
}

absl::Status OutOfOrder() {
  return absl::InvalidArgumentError("an upload is one header, then its chunks, then one trailer");
}

absl::Status CheckOffset(int64_t offset, int64_t size) {
  if (offset < 0) return absl::OutOfRangeError("the offset may not be negative");
  if (offset <= size) return absl::OkStatus();
  return absl::OutOfRangeError(
      absl::StrCat("the offset ", offset, " lies beyond the file's ", size, " bytes"));
}

// Cuts what is written to it, from `offset` on, into chunks, and sends each while the next fills.
class Download final : public arrow::io::OutputStream {
 public:
  Download(int64_t offset, const Send& send) : offset_(offset), send_(send) {}

  absl::Status Append(std::string_view bytes) {
    const int64_t skipped = std::clamp<int64_t>(offset_ - position_, 0, bytes.size());
    position_ += bytes.size();
    bytes.remove_prefix(skipped);
    while (!bytes.empty()) {
      const std::string_view piece = bytes.substr(0, kChunkBytes - filling_.size());
      filling_.append(piece);
      bytes.remove_prefix(piece.size());
      if (filling_.size() < kChunkBytes) break;
      RETURN_IF_ERROR(TakeChunk());
      RETURN_IF_ERROR(sender_.Start([this] { return send_(response_); }));
    }
    return absl::OkStatus();
  }

  absl::Status Finish() {
    RETURN_IF_ERROR(CheckOffset(offset_, position_));
    RETURN_IF_ERROR(TakeChunk());
    if (!response_.chunk().empty()) RETURN_IF_ERROR(send_(response_));
    *response_.mutable_trailer() = trailer_;
    return send_(response_);
  }

  using arrow::io::OutputStream::Write;
  arrow::Status Write(const void* data, int64_t size) override {
    return io::ToArrow(Append(std::string_view(static_cast<const char*>(data), size)));
  }
  arrow::Result<int64_t> Tell() const override { return position_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

 private:
  // Moves what has been filled into the response, once the last has been sent.
  absl::Status TakeChunk() {
    Extend(trailer_, filling_);
    RETURN_IF_ERROR(sender_.Wait());
    response_.mutable_chunk()->swap(filling_);
    filling_.clear();
    return absl::OkStatus();
  }

  const int64_t offset_;
  const Send& send_;
  int64_t position_ = 0;
  std::string filling_;
  v1::ReadResponse response_;
  v1::Trailer trailer_;
  SerialWorker sender_;  // Last, so that its step ends before what it uses.
};

}  // namespace

absl::StatusOr<v1::PartAttempt> ReceivePart(const std::string& caller,
                                            const std::function<bool(v1::UploadPartRequest*)>& next,
                                            DatasetStore& datasets,
                                            const std::function<void(int64_t)>& count) {
  v1::UploadPartRequest message;
  if (!next(&message) || !message.has_header()) return OutOfOrder();
  const DatasetStore::PartHeader header = message.header();
  ASSIGN_OR_RETURN(std::shared_ptr<StoredFile> file, datasets.StartAttempt(caller, header));

  v1::Trailer received;
  std::string writing;
  SerialWorker writer;
  while (next(&message)) {
    if (message.has_trailer()) {
      RETURN_IF_ERROR(writer.Wait());
      RETURN_IF_ERROR(CheckTrailer(message.trailer(), received));
      if (next(&message)) return OutOfOrder();
      file->Close();
      return datasets.AddAttempt(caller, header, std::move(file));
    }
    if (!message.has_chunk()) return OutOfOrder();
    RETURN_IF_ERROR(datasets.CheckOpen(caller, header));  // Keeps it from expiring, too.
    Extend(received, message.chunk());
    count(message.chunk().size());
    RETURN_IF_ERROR(writer.Wait());
    writing.swap(*message.mutable_chunk());
    const auto write = [&] { return file->Append(writing); };
    // A small part, or one that trickles in, is not worth a thread.
    const bool overlaps = received.bytes() > kChunkBytes && writing.size() >= kLeastOverlappedBytes;
    RETURN_IF_ERROR(overlaps ? writer.Start(write) : write());
  }
  RETURN_IF_ERROR(writer.Wait());
  // A stream that broke ends just as one that was closed does.
  return absl::InvalidArgumentError(absl::StrCat("the upload is truncated: it ended after ",
                                                 received.bytes(),
                                                 " bytes, with no trailer. Upload the part again"));
}

absl::Status SendRows(const ResultRows& rows, const v1::ReadRowsRequest& request, const Send& send,
                      ThreadPool& pool, const Progress& progress) {
  const v1::ReadRowsRequest::Arrow& range = request.arrow();
  const int64_t begin = range.begin_row();
  const int64_t end = range.has_end_row() ? std::min(range.end_row(), rows.rows) : rows.rows;
  if (begin < 0 || begin > end) {
    return absl::OutOfRangeError(absl::StrCat("cannot read from row ", begin, " up to row ", end,
                                              " of a result with ", rows.rows, " rows"));
  }
  const v1::ReadRowsRequest::File& file = request.file();
  ASSIGN_OR_RETURN(
      io::SinkOptions options,
      FromWire(file.name(), request.has_file() ? file.format() : v1::FORMAT_ARROW_STREAM,
               file.compression()));
  options.spreadsheet_safe = file.spreadsheet_safe();
  // The file's size is known only once it has been made.
  RETURN_IF_ERROR(CheckOffset(file.offset(), std::numeric_limits<int64_t>::max()));
  Download download(file.offset(), send);
  if (NamesFolder(file.name()) || !file.partition_by().empty()) {
    RETURN_IF_ERROR(CheckPartsOptions(options));
    PartsEncoder parts([&](std::string_view bytes) { return download.Append(bytes); });
    RETURN_IF_ERROR(WriteParts(rows, {file.partition_by().begin(), file.partition_by().end()},
                               parts, pool, progress));
  } else {
    RETURN_IF_ERROR(rows.write(begin, end, std::move(options), download, progress));
  }
  return download.Finish();
}

absl::Status SendFile(const StoredFile& file, const v1::ReadModelRequest& request,
                      const Send& send) {
  ASSIGN_OR_RETURN(const io::SinkOptions options,
                   FromWire(request.name(), v1::FORMAT_UNSPECIFIED, request.compression()));
  RETURN_IF_ERROR(CheckOffset(request.offset(), std::numeric_limits<int64_t>::max()));
  Download download(request.offset(), send);
  RETURN_IF_ERROR(ReadCompressed(file, options,
                                 [&](std::string_view piece) { return download.Append(piece); }));
  return download.Finish();
}

}  // namespace ballast::server
