#include "core/io/files/input.h"

#include <algorithm>
#include <filesystem>
#include <string_view>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"
#include "arrow/buffer.h"
#include "arrow/io/file.h"
#include "arrow/io/memory.h"

#include "base/status_macros.h"
#include "core/io/arrow_status.h"
#include "core/io/compression/codecs.h"
#include "core/io/compression/zip_archive.h"
#include "core/io/files/read_ahead.h"
#include "core/io/held_memory.h"
#include "core/io/limits.h"

namespace ballast::io {
namespace {

absl::Status ReadToEnd(arrow::io::InputStream& stream,
                       const std::function<absl::Status(std::string_view)>& consume) {
  while (true) {
    ASSIGN_OR_RETURN(const auto piece, FromArrow(stream.Read(kMiB)));
    if (piece->size() == 0) return absl::OkStatus();
    RETURN_IF_ERROR(consume(std::string_view(*piece)));
  }
}

}  // namespace

absl::StatusOr<Input> Input::Open(Part part, std::optional<int64_t> memory_limit) {
  Input input(std::move(part));
  RETURN_IF_ERROR(Within(input.name(), input.Inspect()));
  input.block_limit_ =
      std::min(std::clamp(kMaxExpansion * input.bytes(), kFreeBlockBytes, kMaxBlockBytes),
               memory_limit.value_or(kMaxBlockBytes));
  return input;
}

absl::Status Input::Inspect() {
  if (part_.bytes) {
    info_.set_size(part_.bytes->size());
  } else if (part_.is_object) {
    ASSIGN_OR_RETURN(object_, ObjectFile::Open(*part_.file_system, part_.path));
    info_.set_size(object_->size());
  } else {
    ASSIGN_OR_RETURN(info_, FromArrow(part_.file_system->GetFileInfo(part_.path)));
    if (info_.type() == arrow::fs::FileType::NotFound) return absl::NotFoundError("no such file");
    if (!info_.IsFile()) return absl::InvalidArgumentError("not a regular file");
  }
  ASSIGN_OR_RETURN(const auto file, OpenFile());
  ASSIGN_OR_RETURN(const auto start, FromArrow(file->Read(kCompressionMagicBytes)));
  if (IsZip(std::string_view(*start))) {
    ASSIGN_OR_RETURN(const auto archive, ZipArchive::Open(file));
    ASSIGN_OR_RETURN(zip_entry_, archive->FindTable());
    if (zip_entry_) compression_ = Compression::kZip;
    return absl::OkStatus();
  }
  compression_ = CompressionOfContent(std::string_view(*start));
  if (compression_ == Compression::kNone) return absl::OkStatus();
  ASSIGN_OR_RETURN(auto frames, OpenStored());
  return CheckExpansion(compression_, frames);
}

absl::StatusOr<std::shared_ptr<arrow::io::RandomAccessFile>> Input::OpenFile() const {
  if (part_.bytes) return std::make_shared<arrow::io::BufferReader>(part_.bytes);
  if (object_) return object_->Reader();
  if (!part_.is_resolved) return FromArrow(part_.file_system->OpenInputFile(info_));
  ASSIGN_OR_RETURN(auto file, FromArrow(arrow::io::ReadableFile::Open(part_.path)));
  std::error_code error;
  const std::string opened = absl::StrCat("/proc/self/fd/", file->file_descriptor());
  if (std::filesystem::read_symlink(opened, error) != part_.path) return ChangedError();
  return file;
}

absl::StatusOr<std::shared_ptr<arrow::io::InputStream>> Input::OpenStored() const {
  ASSIGN_OR_RETURN(auto file, OpenFile());
  return part_.bytes ? file : ReadAhead(std::move(file), bytes());
}

absl::StatusOr<std::shared_ptr<arrow::io::InputStream>> Input::OpenStream() const {
  if (compression_ == Compression::kZip) {
    ASSIGN_OR_RETURN(auto file, OpenFile());
    ASSIGN_OR_RETURN(const auto archive, ZipArchive::Open(std::move(file)));
    return archive->OpenEntry(contents_name());
  }
  ASSIGN_OR_RETURN(auto stored, OpenStored());
  return Decompress(compression_, std::move(stored));
}

absl::Status Input::Unpack() {
  if (compression_ == Compression::kNone) return absl::OkStatus();
  // Once to learn the size, so that no more is ever held, and none if it is too much.
  int64_t total = 0;
  ASSIGN_OR_RETURN(auto stream, OpenStream());
  RETURN_IF_ERROR(ReadToEnd(*stream, [&](std::string_view piece) {
    total += piece.size();
    if (total <= block_limit_) return absl::OkStatus();
    return absl::OutOfRangeError(absl::StrCat("it unpacks to more than the limit of ",
                                              block_limit_ / kMiB, " MiB; decompress it first"));
  }));
  RETURN_IF_ERROR(HeldMemory::Add(total));
  ASSIGN_OR_RETURN(stream, OpenStream());
  ASSIGN_OR_RETURN(auto contents, FromArrow(stream->Read(total)));
  RETURN_IF_ERROR(CheckUnchanged());
  part_.bytes = std::move(contents);
  info_.set_size(part_.bytes->size());
  compression_ = Compression::kNone;
  return absl::OkStatus();
}

absl::Status Input::ReadPieces(const std::function<absl::Status(std::string_view)>& consume) const {
  absl::Status consumed;
  const auto stream = OpenStored();
  if (!stream.ok()) return NameInError(stream.status());
  const absl::Status read =
      ReadToEnd(**stream, [&](std::string_view piece) { return consumed = consume(piece); });
  return consumed.ok() ? NameInError(read) : consumed;
}

absl::Status Input::CheckUnchanged() const {
  if (part_.bytes) return absl::OkStatus();
  if (object_) {
    const absl::StatusOr<ObjectFile> now = ObjectFile::Open(*part_.file_system, part_.path);
    if (!now.ok()) return absl::IsNotFound(now.status()) ? ChangedError() : now.status();
    return now->version() == object_->version() ? absl::OkStatus() : ChangedError();
  }
  const auto now = part_.file_system->GetFileInfo(part_.path);
  const bool changed = now.ok() && (now->size() != info_.size() || now->mtime() != info_.mtime());
  return changed ? ChangedError() : absl::OkStatus();
}

absl::Status Input::NameInError(const absl::Status& status) const {
  // A store that has just failed to answer is not asked again.
  if (!absl::IsUnavailable(status)) RETURN_IF_ERROR(Within(name(), CheckUnchanged()));
  return Within(name(), status);
}

absl::Status ChangedError() {
  return absl::FailedPreconditionError(
      "the file changed while it was in use; try again once nothing writes to it");
}

}  // namespace ballast::io
