#include "core/io/input.h"

#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "arrow/buffer.h"
#include "arrow/io/memory.h"

#include "base/status_macros.h"
#include "core/io/arrow_status.h"
#include "core/io/compression.h"
#include "core/io/limits.h"

namespace ballast::io {

absl::StatusOr<Input> Input::Open(Part part) {
  Input input(std::move(part));
  RETURN_IF_ERROR(Within(input.name(), input.Inspect()));
  return input;
}

absl::Status Input::Inspect() {
  if (part_.bytes) {
    info_.set_size(part_.bytes->size());
  } else {
    ASSIGN_OR_RETURN(info_, FromArrow(part_.file_system->GetFileInfo(part_.path)));
    if (info_.type() == arrow::fs::FileType::NotFound) return absl::NotFoundError("no such file");
    if (!info_.IsFile()) return absl::InvalidArgumentError("not a regular file");
  }
  ASSIGN_OR_RETURN(const auto file, OpenFile());
  ASSIGN_OR_RETURN(const auto start, FromArrow(file->Read(kCompressionMagicBytes)));
  compression_ = CompressionOfContent(std::string_view(*start));
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<arrow::io::RandomAccessFile>> Input::OpenFile() const {
  if (part_.bytes) return std::make_shared<arrow::io::BufferReader>(part_.bytes);
  return FromArrow(part_.file_system->OpenInputFile(info_));
}

absl::StatusOr<std::shared_ptr<arrow::io::InputStream>> Input::OpenStream() const {
  ASSIGN_OR_RETURN(auto file, OpenFile());
  return Decompress(compression_, std::move(file));
}

absl::Status Input::Unpack() {
  if (compression_ == Compression::kNone) return absl::OkStatus();
  ASSIGN_OR_RETURN(const auto stream, OpenStream());
  ASSIGN_OR_RETURN(const auto contents, FromArrow(arrow::io::BufferOutputStream::Create()));
  for (int64_t total = 0; total <= kMaxBlockBytes;) {
    ASSIGN_OR_RETURN(const auto piece, FromArrow(stream->Read(kMiB)));
    if (piece->size() == 0) {
      ASSIGN_OR_RETURN(part_.bytes, FromArrow(contents->Finish()));
      info_.set_size(total);
      compression_ = Compression::kNone;
      return absl::OkStatus();
    }
    RETURN_IF_ERROR(FromArrow(contents->Write(piece)));
    total += piece->size();
  }
  return absl::OutOfRangeError(absl::StrCat("it unpacks to more than the limit of ",
                                            kMaxBlockBytes / kGiB, " GiB; decompress it first"));
}

absl::Status Input::Blame(const absl::Status& status) const {
  if (!part_.bytes) {
    const auto now = part_.file_system->GetFileInfo(part_.path);
    if (now.ok() && (now->size() != info_.size() || now->mtime() != info_.mtime())) {
      return Within(name(), ChangedError());
    }
  }
  return Within(name(), status);
}

absl::Status ChangedError() {
  return absl::FailedPreconditionError(
      "the file changed while it was in use; try again once nothing writes to it");
}

}  // namespace ballast::io
