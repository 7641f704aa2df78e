// Client's uploads.

#include <fcntl.h>

#include <algorithm>
#include <atomic>
#include <string_view>
#include <system_error>

#include "absl/cleanup/cleanup.h"

#include "base/data_files.h"
#include "base/file_descriptor.h"
#include "base/status_macros.h"
#include "base/text.h"
#include "base/thread_pool.h"
#include "client/cpp/checksum.h"
#include "client/cpp/client.h"
#include "client/cpp/connection.h"
#include "client/cpp/file_version.h"
#include "client/cpp/upload_source.h"

namespace ballast::client {
namespace {

namespace fs = std::filesystem;
using Stub = Connection::Stub;

constexpr int64_t kPartsAtOnce = 4;
// A proxy that keeps resetting a part which gets no further has a limit that waiting will not lift.
constexpr int kMostResets = 5;
// The size of each call once a proxy has stopped a whole part. nginx admits 1 MiB by default.
constexpr int64_t kSmallCallBytes = 512 * kKiB;

// The upload of one dataset. Different parts may be sent from different threads.
class Uploader {
 public:
  Uploader(const Connection& connection, const Transfer& transfer, std::optional<int64_t> total)
      : connection_(connection), transfer_(transfer), total_(total) {}

  // Creates a dataset, has `send` send each part, and seals it if `check_unchanged` finds that the
  // parts are still those of one version of the table.
  absl::StatusOr<v1::Dataset> Run(const std::string& name, int parts,
                                  const std::function<absl::Status(int)>& send,
                                  const std::function<absl::Status()>& check_unchanged) {
    v1::CreateDatasetRequest create;
    create.set_name(ToUtf8(name));
    ASSIGN_OR_RETURN(const v1::Dataset dataset, connection_.Call(&Stub::CreateDataset, create));
    absl::Cleanup discard = [&] {
      connection_.Delete(&Stub::DeleteDataset, dataset.id()).IgnoreError();
    };
    seal_.set_id(dataset.id());
    for (int part = 0; part < parts; ++part) seal_.add_parts();
    const auto send_and_seal = [&]() -> absl::StatusOr<v1::Dataset> {
      total_sent_ = 0;
      RETURN_IF_ERROR(ThreadPool(std::min<int64_t>(parts, kPartsAtOnce)).ForEach(parts, send));
      RETURN_IF_ERROR(check_unchanged());
      return connection_.Call(&Stub::SealDataset, seal_);
    };
    absl::StatusOr<v1::Dataset> sealed = send_and_seal();
    // Parts are lost if the daemon's machine goes down. A pipe, which has no total, is spent.
    if (absl::IsFailedPrecondition(sealed.status()) && total_ && connection_.retries()) {
      sealed = send_and_seal();
    }
    RETURN_IF_ERROR(sealed.status());
    std::move(discard).Cancel();
    return sealed;
  }

  // `source` only names what `fd` holds.
  absl::Status SendStream(int part, int fd, const DataFile& source) {
    UploadSource bytes(fd, source.path, /*spool=*/connection_.retries());
    int64_t furthest = 0;
    int resets = 0;
    const auto send = [&](Attempt& attempt) {
      int64_t sent = 0;
      absl::Status status = Send(attempt, HeaderOf(part, source), bytes, sent);
      if (sent > furthest) attempt.Advance();
      if (!attempt.advanced() && IsProxyReset(status) && ++resets == kMostResets)
        attempt.MakeLast();
      furthest = std::max(furthest, sent);
      if (!status.ok() && !bytes.Rewind()) attempt.MakeLast();
      return status;
    };
    return connection_.Retry(transfer_.stop, send);
  }

  absl::Status SendFile(int part, const DataFile& source) {
    // Opening a pipe would otherwise wait for its writer.
    const FileDescriptor file(open(source.path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    if (!file.valid()) return CannotRead(source.path);
    return SendStream(part, file.get(), source);
  }

 private:
  using Writer = grpc::ClientWriter<v1::UploadPartRequest>;

  using Header = v1::UploadPartRequest::Header;

  Header HeaderOf(int part, const DataFile& source) const {
    Header header;
    header.set_dataset_id(seal_.id());
    header.set_part(part);
    header.set_name(ToUtf8(source.path.native()));
    header.set_folder(ToUtf8Uri(source.folder));
    return header;
  }

  // Sends a part once: in one call or, if a proxy stops such a call, in many small ones. `sent`
  // says how many bytes it got through.
  absl::Status Send(Attempt& attempt, const Header& header, UploadSource& bytes, int64_t& sent) {
    if (!uses_small_calls_) {
      const absl::Status status = Call(*attempt.context(), header, [&](Writer& writer) {
        return WriteWholePart(writer, bytes, sent);
      });
      if (status.ok()) return status;
      total_sent_ -= sent;
      if (!(IsTooLargeForProxy(status) || IsProxyReset(status)) || !bytes.Rewind()) return status;
      uses_small_calls_ = true;
      sent = 0;
    }
    absl::Status status = SendInSmallCalls(header, bytes, sent);
    if (!status.ok()) total_sent_ -= sent;
    return status;
  }

  absl::Status SendInSmallCalls(Header header, UploadSource& bytes, int64_t& sent) {
    std::string chunk;
    std::string_view rest;
    bool is_last_chunk = false;
    do {
      if (rest.empty()) {
        RETURN_IF_ERROR(bytes.Read(transfer_.stop, chunk));
        rest = chunk;
        is_last_chunk = chunk.size() < UploadSource::kChunkBytes;
      }
      const std::string_view piece = rest.substr(0, kSmallCallBytes);
      rest.remove_prefix(piece.size());
      header.set_unfinished(!is_last_chunk || !rest.empty());
      Attempt call(transfer_.stop);
      connection_.Authorize(*call.context());
      RETURN_IF_ERROR(Call(*call.context(), header, [&](Writer& writer) {
        WritePiece(writer, piece);
        return absl::OkStatus();
      }));
      const v1::PartAttempt& stored = seal_.parts(header.part());
      if (stored.unfinished() != header.unfinished()) {
        return absl::ResourceExhaustedError(
            "a proxy limits the size of uploads, and the daemon is too old to take a file in "
            "pieces; upgrade the daemon, or raise the limit, which nginx calls "
            "client_max_body_size");
      }
      header.set_continues_attempt(stored.attempt());
      CountSent(piece.size(), sent);
    } while (header.unfinished());
    return absl::OkStatus();
  }

  // Makes one call of UploadPart. `write` sends what follows the header, and returns only the
  // file's errors: when a write fails, finishing the call says why.
  absl::Status Call(grpc::ClientContext& context, const Header& header,
                    const std::function<absl::Status(Writer&)>& write) {
    const auto writer = connection_.stub().UploadPart(&context, seal_.mutable_parts(header.part()));
    v1::UploadPartRequest request;
    *request.mutable_header() = header;
    absl::Status status;
    if (writer->Write(request)) status = write(*writer);
    if (!status.ok()) context.TryCancel();
    writer->WritesDone();
    status.Update(FromGrpc(writer->Finish()));
    return status;
  }

  absl::Status WriteWholePart(Writer& writer, UploadSource& bytes, int64_t& sent) {
    v1::UploadPartRequest request;
    v1::Trailer trailer;
    do {
      RETURN_IF_ERROR(bytes.Read(transfer_.stop, *request.mutable_chunk()));
      if (!writer.Write(request)) return absl::OkStatus();
      AddChunk(request.chunk(), trailer);
      CountSent(request.chunk().size(), sent);
    } while (request.chunk().size() == UploadSource::kChunkBytes);
    *request.mutable_trailer() = trailer;
    writer.Write(request);
    return absl::OkStatus();
  }

  static void WritePiece(Writer& writer, std::string_view piece) {
    v1::UploadPartRequest request;
    request.set_chunk(piece);
    if (!writer.Write(request)) return;
    AddChunk(piece, *request.mutable_trailer());
    writer.Write(request);
  }

  void CountSent(int64_t bytes, int64_t& sent) {
    sent += bytes;
    const int64_t total_sent = total_sent_ += bytes;
    if (transfer_.on_progress) transfer_.on_progress(total_sent, total_);
  }

  const Connection& connection_;
  const Transfer& transfer_;
  const std::optional<int64_t> total_;
  std::atomic<int64_t> total_sent_ = 0;
  std::atomic<bool> uses_small_calls_ = false;
  v1::SealDatasetRequest seal_;  // Each part's sender fills in its own entry.
};

// Unknown if one of them is a pipe.
std::optional<int64_t> TotalBytes(const std::vector<DataFile>& files) {
  int64_t total = 0;
  for (const DataFile& file : files) {
    std::error_code error;
    const uintmax_t size = fs::file_size(file.path, error);
    if (error) return std::nullopt;
    total += size;
  }
  return total;
}

}  // namespace

absl::StatusOr<v1::Dataset> Client::Upload(const fs::path& path, const Transfer& transfer) const {
  ASSIGN_OR_RETURN(const std::vector<DataFile> files, ListDataFiles(path));
  Uploader uploader(*connection_, transfer, TotalBytes(files));
  const TableVersion version(path, files);
  return uploader.Run(
      path, files.size(), [&](int part) { return uploader.SendFile(part, files[part]); },
      [&] { return version.CheckUnchanged(); });
}

absl::StatusOr<v1::Dataset> Client::Upload(int fd, const std::string& name,
                                           const Transfer& transfer) const {
  Uploader uploader(*connection_, transfer, std::nullopt);
  const FileVersion version = FileVersion::Of(fd);
  return uploader.Run(
      name, 1, [&](int part) { return uploader.SendStream(part, fd, {.path = name}); },
      [&] { return FileVersion::Of(fd) == version ? absl::OkStatus() : ChangedError(name); });
}

}  // namespace ballast::client
