#include "core/io/files/byte_stream.h"

#include <algorithm>

#include "arrow/buffer.h"

#include "base/arithmetic.h"
#include "base/cancellation.h"
#include "base/status_macros.h"
#include "core/io/arrow_status.h"
#include "core/io/files/decode_budget.h"

namespace ballast::io {
namespace {

// The slowest codec unpacks this much in about a tenth of a second.
constexpr int64_t kBytesBetweenChecks = 2 * kMiB;

}  // namespace

arrow::Result<int64_t> ByteStream::Read(int64_t bytes, void* out) {
  const std::span<uint8_t> all(static_cast<uint8_t*>(out), bytes);
  int64_t filled = 0;
  while (filled < bytes) {
    ARROW_RETURN_NOT_OK(ToArrow(CheckCancelled()));
    const absl::StatusOr<int64_t> produced =
        Produce(all.subspan(filled, std::min(bytes - filled, kBytesBetweenChecks)));
    if (!produced.ok()) return ToArrow(produced.status());
    if (*produced == 0) break;
    filled += *produced;
  }
  position_ += filled;
  return filled;
}

arrow::Result<std::shared_ptr<arrow::Buffer>> ByteStream::Read(int64_t bytes) {
  if (bytes < 0) return arrow::Status::Invalid("a length is negative");
  const absl::StatusOr<std::shared_ptr<arrow::Buffer>> lent = Lend(bytes);
  if (!lent.ok()) return ToArrow(lent.status());
  if (*lent != nullptr) {
    position_ += (*lent)->size();
    return *lent;
  }
  ARROW_ASSIGN_OR_RAISE(auto buffer, arrow::AllocateResizableBuffer(bytes, DecodeBudget::pool()));
  ARROW_ASSIGN_OR_RAISE(const int64_t filled, Read(bytes, buffer->mutable_data()));
  ARROW_RETURN_NOT_OK(buffer->Resize(filled));
  return buffer;
}

absl::StatusOr<int64_t> PieceStream::Produce(std::span<uint8_t> out) {
  while (taken_ == piece_.size() && has_more_) {
    RETURN_IF_ERROR(CheckCancelled());
    piece_.clear();
    taken_ = 0;
    ASSIGN_OR_RETURN(has_more_, NextPiece(piece_));
  }
  const size_t count = piece_.copy(reinterpret_cast<char*>(out.data()), out.size(), taken_);
  taken_ += count;
  return count;
}

}  // namespace ballast::io
