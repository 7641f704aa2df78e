// Client's downloads.

#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"

#include "base/status_macros.h"
#include "client/cpp/checksum.h"
#include "client/cpp/client.h"
#include "client/cpp/connection.h"

namespace ballast::client {
namespace {

using Reader = grpc::ClientReader<v1::ReadResponse>;
// Starts a call that skips `offset` bytes.
using OpenReader = std::function<std::unique_ptr<Reader>(grpc::ClientContext*, int64_t offset)>;

absl::Status Verify(const v1::Trailer& received, const std::optional<v1::Trailer>& sent) {
  if (!sent)
    return absl::UnavailableError(
        "a download ended without its trailer, so it may be incomplete; fetch it again");
  if (sent->bytes() == received.bytes() && sent->crc32c() == received.crc32c()) {
    return absl::OkStatus();
  }
  return absl::DataLossError(absl::StrCat("a download was damaged on the way: the ",
                                          received.bytes(), " bytes received are not the ",
                                          sent->bytes(), " sent; fetch it again"));
}

// Hands the chunks of one call to `sink`.
absl::Status Receive(Reader& reader, Attempt& attempt, const ByteSink& sink) {
  v1::Trailer received;
  std::optional<v1::Trailer> sent;
  for (v1::ReadResponse response; reader.Read(&response);) {
    if (response.has_trailer()) sent = response.trailer();
    if (response.chunk().empty()) continue;
    AddChunk(response.chunk(), received);
    attempt.Advance();
    if (absl::Status status = sink(response.chunk()); !status.ok()) {
      attempt.context()->TryCancel();
      reader.Finish();
      return status;
    }
  }
  RETURN_IF_ERROR(FromGrpc(reader.Finish()));
  return Verify(received, sent);
}

absl::Status Download(const Connection& connection, const OpenReader& open, const ByteSink& sink,
                      const Transfer& transfer) {
  int64_t offset = 0;
  absl::Status sink_status;
  const ByteSink counting_sink = [&](std::string_view chunk) {
    sink_status = sink(chunk);
    offset += chunk.size();
    if (transfer.on_progress) transfer.on_progress(offset, std::nullopt);
    // Whatever the sink's error is, it is no reason to retry.
    return sink_status.ok() ? absl::OkStatus() : absl::AbortedError("");
  };
  const absl::Status status = connection.Retry(transfer.stop, [&](Attempt& attempt) {
    return Receive(*open(attempt.context(), offset), attempt, counting_sink);
  });
  return sink_status.ok() ? status : sink_status;
}

}  // namespace

absl::Status Client::ReadRows(const std::string& job_id, const v1::ReadRowsRequest::File& file,
                              const ByteSink& sink, const Transfer& transfer) const {
  v1::ReadRowsRequest request;
  request.set_job_id(job_id);
  *request.mutable_file() = file;
  const OpenReader open = [&](grpc::ClientContext* context, int64_t offset) {
    request.mutable_file()->set_offset(file.offset() + offset);
    return connection_->stub().ReadRows(context, request);
  };
  return Download(*connection_, open, sink, transfer);
}

absl::Status Client::ReadModel(const std::string& job_id, const ByteSink& sink,
                               const Transfer& transfer) const {
  v1::ReadModelRequest request;
  request.set_job_id(job_id);
  return ReadModel(std::move(request), sink, transfer);
}

absl::Status Client::ReadModel(v1::ReadModelRequest request, const ByteSink& sink,
                               const Transfer& transfer) const {
  const int64_t skipped = request.offset();
  const OpenReader open = [&](grpc::ClientContext* context, int64_t offset) {
    request.set_offset(skipped + offset);
    return connection_->stub().ReadModel(context, request);
  };
  return Download(*connection_, open, sink, transfer);
}

}  // namespace ballast::client
