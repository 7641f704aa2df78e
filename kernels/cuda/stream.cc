#include "kernels/cuda/stream.h"

#include <algorithm>
#include <cstring>

#include "absl/strings/str_cat.h"

#include "kernels/shared_cache.h"

namespace ballast::kernels::cuda {
namespace {

// Below this, the driver's own staging is as fast as ours.
constexpr int64_t kSmallCopy = 256 * kKiB;
// What one thread converts at a time.
constexpr int64_t kBytesPerTask = 256 * kKiB;

// Up to this size, waking other threads would take longer than the work.
constexpr int64_t kMostBytesAlone = kMiB;

int64_t ItemsPerTask(int64_t items, int64_t item_bytes) {
  return items * item_bytes <= kMostBytesAlone ? items : CeilDiv(kBytesPerTask, item_bytes);
}

absl::StatusOr<int64_t> ItemsPerPiece(int64_t item_bytes) {
  if (item_bytes <= Stream::kLargestItem) return Stream::kLargestItem / item_bytes;
  return absl::InvalidArgumentError(absl::StrCat("a row of ", item_bytes,
                                                 " bytes is too wide: a GPU takes ",
                                                 Stream::kLargestItem, " at most"));
}

}  // namespace

void ReleaseArray::operator()(void* memory) const {
  stream->Select().IgnoreError();
  stream->gpu_.Free(memory, bytes, stream->stream_);
  stream->account_->Refund(bytes);
}

absl::StatusOr<std::unique_ptr<Stream>> Stream::Create(Gpu& gpu, int64_t budget, ThreadPool& pool) {
  RETURN_IF_ERROR(gpu.Select());
  std::unique_ptr<Stream> stream(new Stream(gpu, budget, pool));
  ASSIGN_OR_RETURN(stream->pinned_, gpu.TakePinned());
  RETURN_IF_ERROR(Check(cudaStreamCreateWithFlags(&stream->stream_, cudaStreamNonBlocking)));
  for (cudaEvent_t& event : stream->piece_copied_) {
    RETURN_IF_ERROR(Check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming)));
  }
  return stream;
}

absl::StatusOr<std::unique_ptr<Stream>> Stream::Fork() const {
  ASSIGN_OR_RETURN(std::unique_ptr<Stream> fork, Create(gpu_, budget(), pool_));
  fork->account_ = account_;
  return fork;
}

Stream::~Stream() {
  Select().IgnoreError();
  if (stream_ != nullptr) {
    cudaStreamSynchronize(stream_);  // The pinned memory may still be in use.
    cudaStreamDestroy(stream_);
  }
  for (cudaEvent_t event : piece_copied_) {
    if (event != nullptr) cudaEventDestroy(event);
  }
  if (pinned_) gpu_.ReturnPinned(std::move(pinned_));
}

absl::Status Stream::Wait(std::source_location where) const {
  RETURN_IF_ERROR(Check(cudaGetLastError(), where));
  return Check(cudaStreamSynchronize(stream_), where);
}

absl::StatusOr<void*> Stream::AllocateBytes(int64_t bytes) {
  if (bytes == 0) return nullptr;
  RETURN_IF_ERROR(account_->Charge(bytes));
  absl::StatusOr<void*> memory = gpu_.Allocate(bytes, stream_);
  if (!memory.ok()) account_->Refund(bytes);
  return memory;
}

absl::Status Stream::UploadBytes(const void* from, int64_t bytes, void* to) {
  if (bytes == 0) return absl::OkStatus();
  if (bytes <= kSmallCopy) {
    return Check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, stream_));
  }
  const auto fill = [&](int64_t begin, int64_t end, void* items) {
    std::memcpy(items, static_cast<const char*>(from) + begin, end - begin);
  };
  return UploadItems(bytes, 1, fill, to);
}

absl::Status Stream::DownloadBytes(const void* from, int64_t bytes, void* to) {
  if (bytes == 0) return Wait();
  return DownloadItems(from, bytes, 1, [&](int64_t begin, int64_t end, const void* items) {
    std::memcpy(static_cast<char*>(to) + begin, items, end - begin);
  });
}

absl::Status Stream::UploadItems(int64_t count, int64_t item_bytes, const Fill& fill, void* to) {
  if (item_bytes == 0) return absl::OkStatus();
  ASSIGN_OR_RETURN(const int64_t per_piece, ItemsPerPiece(item_bytes));
  for (int64_t first = 0; first < count; first += per_piece) {
    const int piece = std::exchange(next_piece_, (next_piece_ + 1) % kPieces);
    const int64_t items = std::min(per_piece, count - first);
    RETURN_IF_ERROR(Check(cudaEventSynchronize(piece_copied_[piece])));
    pool_.ForRanges(items, ItemsPerTask(items, item_bytes), [&](int64_t begin, int64_t end) {
      char* const own = Piece(piece) + begin * item_bytes;
      fill(first + begin, first + end, own);
      MoveToSharedCache(own, (end - begin) * item_bytes);
    });
    RETURN_IF_ERROR(Check(cudaMemcpyAsync(static_cast<char*>(to) + first * item_bytes, Piece(piece),
                                          items * item_bytes, cudaMemcpyHostToDevice, stream_)));
    RETURN_IF_ERROR(Check(cudaEventRecord(piece_copied_[piece], stream_)));
  }
  return absl::OkStatus();
}

absl::Status Stream::DownloadItems(const void* from, int64_t count, int64_t item_bytes,
                                   const Drain& drain) {
  RETURN_IF_ERROR(Check(cudaGetLastError()));
  ASSIGN_OR_RETURN(const int64_t per_piece, ItemsPerPiece(item_bytes));
  const int64_t steps = CeilDiv(count, per_piece);
  const auto items_in = [&](int64_t step) { return std::min(per_piece, count - step * per_piece); };
  const auto request = [&](int64_t step) {
    if (step >= steps) return absl::OkStatus();
    RETURN_IF_ERROR(Check(cudaMemcpyAsync(
        Piece(step % kPieces), static_cast<const char*>(from) + step * per_piece * item_bytes,
        items_in(step) * item_bytes, cudaMemcpyDeviceToHost, stream_)));
    return Check(cudaEventRecord(piece_copied_[step % kPieces], stream_));
  };
  RETURN_IF_ERROR(request(0));
  for (int64_t step = 0; step < steps; ++step) {
    RETURN_IF_ERROR(request(step + 1));
    RETURN_IF_ERROR(Check(cudaEventSynchronize(piece_copied_[step % kPieces])));
    const int64_t first = step * per_piece;
    pool_.ForRanges(items_in(step), ItemsPerTask(items_in(step), item_bytes),
                    [&](int64_t begin, int64_t end) {
                      drain(first + begin, first + end, Piece(step % kPieces) + begin * item_bytes);
                    });
  }
  return absl::OkStatus();
}

}  // namespace ballast::kernels::cuda
