// Client's uploads.

#include <fcntl.h>

#include <algorithm>
#include <atomic>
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
      sent_ = 0;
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
      v1::Trailer sent;
      absl::Status status = Send(attempt, part, bytes, source, sent);
      if (sent.bytes() > furthest) attempt.Advance();
      if (!attempt.advanced() && IsProxyReset(status) && ++resets == kMostResets)
        attempt.MakeLast();
      furthest = std::max(furthest, sent.bytes());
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

  absl::Status Send(Attempt& attempt, int part, UploadSource& bytes, const DataFile& source,
                    v1::Trailer& trailer) {
    const auto writer = connection_.stub().UploadPart(attempt.context(), seal_.mutable_parts(part));
    v1::UploadPartRequest request;
    request.mutable_header()->set_dataset_id(seal_.id());
    request.mutable_header()->set_part(part);
    request.mutable_header()->set_name(ToUtf8(source.path.native()));
    request.mutable_header()->set_folder(ToUtf8Uri(source.folder));

    absl::Status status;
    if (writer->Write(request)) status = WriteContents(*writer, bytes, trailer);
    if (!status.ok()) attempt.context()->TryCancel();
    writer->WritesDone();
    status.Update(FromGrpc(writer->Finish()));
    if (!status.ok()) sent_ -= trailer.bytes();
    return status;
  }

  // Returns only the file's errors. When a write fails, finishing the call says why.
  absl::Status WriteContents(Writer& writer, UploadSource& bytes, v1::Trailer& trailer) {
    v1::UploadPartRequest request;
    do {
      RETURN_IF_ERROR(bytes.Read(transfer_.stop, *request.mutable_chunk()));
      if (!writer.Write(request)) return absl::OkStatus();
      AddChunk(request.chunk(), trailer);
      const int64_t sent = sent_ += request.chunk().size();
      if (transfer_.on_progress) transfer_.on_progress(sent, total_);
    } while (request.chunk().size() == UploadSource::kChunkBytes);
    *request.mutable_trailer() = trailer;
    writer.Write(request);
    return absl::OkStatus();
  }

  const Connection& connection_;
  const Transfer& transfer_;
  const std::optional<int64_t> total_;
  std::atomic<int64_t> sent_ = 0;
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
