#include "core/io/text/chunker.h"

#include <algorithm>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "arrow/io/interfaces.h"

#include "base/status_macros.h"
#include "core/io/arrow_status.h"
#include "core/io/limits.h"

namespace ballast::io {

absl::Status Chunker::Fill(int64_t bytes) {
  const int64_t held = pending_->size();
  if (exhausted_ || held >= bytes) return absl::OkStatus();
  ASSIGN_OR_RETURN(auto grown, FromArrow(arrow::AllocateResizableBuffer(bytes)));
  std::memcpy(grown->mutable_data(), pending_->data(), held);
  ASSIGN_OR_RETURN(const int64_t read,
                   FromArrow(text_->Read(bytes - held, grown->mutable_data() + held)));
  exhausted_ = held + read < bytes;
  RETURN_IF_ERROR(FromArrow(grown->Resize(held + read)));
  pending_ = std::move(grown);
  return absl::OkStatus();
}

absl::StatusOr<std::string_view> Chunker::Peek(int64_t bytes) {
  RETURN_IF_ERROR(Fill(bytes));
  const std::string_view text(*pending_);
  if (exhausted_) return text;
  // A '\r' at the very end may be half of "\r\n".
  return text.substr(0, text.substr(0, text.size() - 1).find_last_of("\r\n") + 1);
}

void Chunker::Skip(int64_t bytes) { pending_ = arrow::SliceBuffer(pending_, bytes); }

absl::StatusOr<std::shared_ptr<arrow::Buffer>> Chunker::Next(int64_t bytes, const Syntax& syntax) {
  for (;; bytes = std::min(2 * bytes, kMaxRecordBytes)) {
    RETURN_IF_ERROR(Fill(bytes));
    const std::string_view text = std::string_view(*pending_).substr(0, bytes);
    const bool is_rest = exhausted_ && text.size() == pending_->size();
    if (const size_t whole = is_rest ? text.size() : WholeRecordBytes(text, syntax);
        whole > 0 || is_rest) {
      auto chunk = arrow::SliceBuffer(pending_, 0, whole);
      Skip(whole);
      return chunk;
    }
    if (bytes >= kMaxRecordBytes) {
      return absl::OutOfRangeError(absl::StrCat("the row is longer than the limit of ",
                                                kMaxRecordBytes / kMiB,
                                                " MiB; look for a quote that is not closed"));
    }
  }
}

}  // namespace ballast::io
