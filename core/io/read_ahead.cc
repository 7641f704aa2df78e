#include "core/io/read_ahead.h"

#include <algorithm>
#include <cstring>
#include <deque>
#include <utility>

#include "arrow/buffer.h"
#include "arrow/io/interfaces.h"
#include "arrow/util/future.h"

#include "base/arithmetic.h"
#include "base/status_macros.h"
#include "core/io/arrow_status.h"
#include "core/io/byte_stream.h"
#include "core/io/input.h"

namespace ballast::io {
namespace {

using BufferPointer = std::shared_ptr<arrow::Buffer>;

// Ranges start small, since many streams are opened only for a look at their start.
constexpr int64_t kFirstRangeBytes = 512 * kKiB;
constexpr int64_t kMaxRangeBytes = 8 * kMiB;
constexpr int64_t kRangesAhead = 6;

class RangeStream final : public ByteStream {
 public:
  RangeStream(std::shared_ptr<arrow::io::RandomAccessFile> file, int64_t size)
      : file_(std::move(file)), size_(size) {}

  bool supports_zero_copy() const override { return true; }

 private:
  struct Range {
    int64_t bytes;
    arrow::Future<BufferPointer> contents;
  };

  absl::StatusOr<int64_t> Produce(std::span<uint8_t> out) override {
    RETURN_IF_ERROR(Refill());
    const int64_t count = std::min<int64_t>(out.size(), current_->size() - taken_);
    std::memcpy(out.data(), current_->data() + std::exchange(taken_, taken_ + count), count);
    return count;
  }

  absl::StatusOr<BufferPointer> Lend(int64_t bytes) override {
    RETURN_IF_ERROR(Refill());
    const int64_t left = current_->size() - taken_;
    if (bytes > left && received_ < size_) return nullptr;
    bytes = std::min(bytes, left);
    return arrow::SliceBuffer(current_, std::exchange(taken_, taken_ + bytes), bytes);
  }

  absl::Status Refill() {
    if (taken_ < current_->size() || received_ == size_) return absl::OkStatus();
    while (requested_ < std::min(size_, 2 * received_) && ahead_.size() <= kRangesAhead) {
      const int64_t bytes = NextRangeBytes();
      ahead_.push_back({bytes, file_->ReadAsync(requested_, bytes)});
      requested_ += bytes;
    }
    if (ahead_.empty()) {
      requested_ = NextRangeBytes();
      ahead_.push_back({requested_, file_->ReadAt(0, requested_)});
    }
    ASSIGN_OR_RETURN(BufferPointer contents, FromArrow(ahead_.front().contents.result()));
    if (contents->size() != ahead_.front().bytes) return ChangedError();
    ahead_.pop_front();
    received_ += contents->size();
    current_ = std::move(contents);
    taken_ = 0;
    return absl::OkStatus();
  }

  int64_t NextRangeBytes() const {
    return std::min(size_ - requested_,
                    std::clamp(received_ / kRangesAhead, kFirstRangeBytes, kMaxRangeBytes));
  }

  const std::shared_ptr<arrow::io::RandomAccessFile> file_;
  const int64_t size_;
  int64_t requested_ = 0;
  int64_t received_ = 0;
  std::deque<Range> ahead_;
  BufferPointer current_ = arrow::Buffer::FromString("");
  int64_t taken_ = 0;  // Of current_.
};

}  // namespace

std::shared_ptr<arrow::io::InputStream> ReadAhead(std::shared_ptr<arrow::io::RandomAccessFile> file,
                                                  int64_t size) {
  return std::make_shared<RangeStream>(std::move(file), size);
}

}  // namespace ballast::io
