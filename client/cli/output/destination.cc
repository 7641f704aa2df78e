#include "client/cli/output/destination.h"

#include <filesystem>
#include <optional>
#include <system_error>

#include "base/atomic_folder.h"
#include "base/parts_stream.h"
#include "base/status_macros.h"
#include "base/text.h"
#include "client/cli/interrupt.h"
#include "client/cli/location.h"
#include "client/cli/output/streams.h"

namespace ballast::cli {
namespace {

// Opening a named pipe waits for a reader, and so does writing to a full one.
bool IsNamedPipe(const std::filesystem::path& path) {
  std::error_code error;
  return std::filesystem::is_fifo(path, error);
}

}  // namespace

absl::Status ModelInFolderError() {
  return absl::InvalidArgumentError("a model is one file; name it without a slash at the end");
}

absl::StatusOr<std::string> OutputName(const Arguments& arguments) {
  const std::string& name = arguments.output;
  if (arguments.output_options.partition_by().empty() || NamesFolder(name)) return name;
  if (!name.empty() && !IsStandardOutput(name)) return name + '/';
  return absl::InvalidArgumentError("--partition-by writes a folder; name it with -o");
}

absl::StatusOr<Destination> Destination::Open(const Arguments& arguments) {
  Destination destination;
  ASSIGN_OR_RETURN(const std::string name, OutputName(arguments));
  destination.waits_for_reader_ =
      IsStandardOutput(arguments.output) || IsNamedPipe(arguments.output);
  if (NamesFolder(name)) {
    // It is made again for a download, since a private daemon writes the folder itself.
    RETURN_IF_ERROR(AtomicFolder::Create(name).status());
    destination.folder_ = name;
  } else if (!IsStandardOutput(arguments.output)) {
    std::optional<ExitOnInterrupt> exit_on_interrupt;
    if (destination.waits_for_reader_) exit_on_interrupt.emplace();
    ASSIGN_OR_RETURN(destination.file_, AtomicFile::Create(arguments.output));
  }
  destination.encoding_.set_name(ToUtf8(name));
  destination.encoding_.set_format(arguments.output_options.format());
  destination.encoding_.set_compression(arguments.output_options.compression());
  destination.encoding_.set_spreadsheet_safe(arguments.output_options.spreadsheet_safe());
  *destination.encoding_.mutable_partition_by() = arguments.output_options.partition_by();
  return destination;
}

absl::Status Destination::Download(Session& session, const v1::Job& job) {
  return Save(session, job, job.has_train() || job.has_tune() || job.has_export_());
}

absl::Status Destination::DownloadModel(Session& session, const v1::Job& job) {
  return Save(session, job, /*model=*/true);
}

absl::Status Destination::SaveParts(Session& session, const v1::Job& job) {
  ASSIGN_OR_RETURN(const std::unique_ptr<AtomicFolder> folder, AtomicFolder::Create(folder_));
  PartsDecoder decoder(*folder);
  RETURN_IF_ERROR(session.client().ReadRows(
      job.id(), encoding_, [&](std::string_view bytes) { return decoder.Append(bytes); },
      session.Track("download")));
  return decoder.Finish();
}

absl::Status Destination::Save(Session& session, const v1::Job& job, bool model) {
  if (!folder_.empty()) return model ? ModelInFolderError() : SaveParts(session, job);
  const client::ByteSink sink = [&](std::string_view bytes) {
    std::optional<ExitOnInterrupt> exit_on_interrupt;
    if (waits_for_reader_) exit_on_interrupt.emplace();
    return file_ ? file_->Append(bytes) : Write(Stream::kOutput, bytes);
  };
  client::Transfer transfer = session.Track("download");
  if (!file_) {
    // The rows may well end up on the terminal that shows the bar.
    session.ClearProgress();
    transfer.on_progress = nullptr;
  }
  v1::ReadModelRequest request;
  request.set_job_id(job.id());
  request.set_name(encoding_.name());
  request.set_compression(encoding_.compression());
  RETURN_IF_ERROR(model ? session.client().ReadModel(request, sink, transfer)
                        : session.client().ReadRows(job.id(), encoding_, sink, transfer));
  return file_ ? file_->Commit() : absl::OkStatus();
}

}  // namespace ballast::cli
