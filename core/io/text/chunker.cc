#include "core/io/text/chunker.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "arrow/io/interfaces.h"

#include "base/status_macros.h"
#include "core/io/arrow_status.h"
#include "core/io/limits.h"

namespace ballast::io {

absl::Status Chunker::Fill(int64_t bytes) {
  const int64_t held = pending_->size();
  if (exhausted_ || held >= bytes) return absl::OkStatus();
  ASSIGN_OR_RETURN(const auto more, FromArrow(text_->Read(bytes - held)));
  exhausted_ = held + more->size() < bytes;
  // A slice of what the stream holds comes right after the bytes that were read before it.
  const auto whole = text_->supports_zero_copy() ? more->parent() : nullptr;
  if (const int64_t start = whole ? more->data() - whole->data() - held : -1; start >= 0) {
    pending_ = arrow::SliceBuffer(whole, start, held + more->size());
  } else {
    ASSIGN_OR_RETURN(pending_, FromArrow(arrow::ConcatenateBuffers({pending_, more})));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string_view> Chunker::Peek(int64_t bytes) {
  RETURN_IF_ERROR(Fill(bytes));
  const std::string_view text(*pending_);
  if (exhausted_) return text;
  return text.substr(0, WholeRecordBytes(text, {}));
}

bool Chunker::Skip(int64_t bytes) {
  if (bytes > pending_->size()) return false;
  pending_ = arrow::SliceBuffer(pending_, bytes);
  return true;
}

absl::StatusOr<std::shared_ptr<arrow::Buffer>> Chunker::Next(int64_t bytes, const Syntax& syntax) {
  for (bytes = std::max<int64_t>(bytes, 1);; bytes = std::min(2 * bytes, kMaxRecordBytes)) {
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
