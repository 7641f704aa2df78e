#include "core/io/files/read_ahead.h"

#include <algorithm>
#include <cstring>
#include <deque>
#include <mutex>
#include <optional>
#include <utility>

#include "arrow/buffer.h"
#include "arrow/io/interfaces.h"
#include "arrow/util/future.h"

#include "base/arithmetic.h"
#include "base/status_macros.h"
#include "core/io/arrow_pointers.h"
#include "core/io/arrow_status.h"
#include "core/io/files/byte_stream.h"
#include "core/io/files/input.h"
#include "core/io/files/positioned_file.h"

namespace ballast::io {
namespace {

// Ranges start small, since many streams are opened only for a look at their start.
constexpr int64_t kFirstRangeBytes = 512 * kKiB;
constexpr int64_t kMaxRangeBytes = 8 * kMiB;
constexpr int64_t kRangesAhead = 6;

class RangeStream final : public ByteStream {
 public:
  RangeStream(std::shared_ptr<arrow::io::RandomAccessFile> file, int64_t start, int64_t end)
      : file_(std::move(file)), start_(start), size_(end - start) {}

  // The file's positions of the next byte to give, and of the next to ask for.
  int64_t next_given() const { return start_ + received_ - current_->size() + taken_; }
  int64_t next_requested() const { return start_ + requested_; }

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
      ahead_.push_back({bytes, file_->ReadAsync(start_ + requested_, bytes)});
      requested_ += bytes;
    }
    if (ahead_.empty()) {
      requested_ = NextRangeBytes();
      ahead_.push_back({requested_, file_->ReadAt(start_, requested_)});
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
  const int64_t start_;
  // These three count from start_.
  const int64_t size_;
  int64_t requested_ = 0;
  int64_t received_ = 0;
  std::deque<Range> ahead_;
  BufferPointer current_ = arrow::Buffer::FromString("");
  int64_t taken_ = 0;  // Of current_.
};

class RunFile final : public PositionedFile {
 public:
  RunFile(std::shared_ptr<arrow::io::RandomAccessFile> file, int64_t size)
      : file_(std::move(file)), size_(size) {}

  arrow::Result<int64_t> ReadAt(int64_t position, int64_t bytes, void* out) override {
    ARROW_RETURN_NOT_OK(CheckRange(position, bytes));
    const std::lock_guard lock(mutex_);
    if (!run_ || position < run_->next_given() || position > run_->next_requested()) {
      run_.emplace(file_, position, size_);
    }
    ARROW_RETURN_NOT_OK(run_->Advance(position - run_->next_given()));
    return run_->Read(bytes, out);
  }

  arrow::Result<BufferPointer> ReadAt(int64_t position, int64_t bytes) override {
    ARROW_RETURN_NOT_OK(CheckRange(position, bytes));
    ARROW_ASSIGN_OR_RAISE(BufferPointer read,
                          arrow::AllocateBuffer(std::min(bytes, size_ - position)));
    ARROW_RETURN_NOT_OK(ReadAt(position, read->size(), read->mutable_data()));
    return read;
  }

  // On one of Arrow's I/O threads, a read might wait for ranges that no thread is left to fetch.
  arrow::Future<BufferPointer> ReadAsync(const arrow::io::IOContext& /*context*/, int64_t position,
                                         int64_t bytes) override {
    return ReadAt(position, bytes);
  }

  arrow::Result<int64_t> GetSize() override { return size_; }

 private:
  const std::shared_ptr<arrow::io::RandomAccessFile> file_;
  const int64_t size_;
  std::mutex mutex_;
  std::optional<RangeStream> run_;  // Guarded by mutex_.
};

}  // namespace

std::shared_ptr<arrow::io::InputStream> ReadAhead(std::shared_ptr<arrow::io::RandomAccessFile> file,
                                                  int64_t size, int64_t start) {
  return std::make_shared<RangeStream>(std::move(file), start, size);
}

std::shared_ptr<arrow::io::RandomAccessFile> ReadRunsAhead(
    std::shared_ptr<arrow::io::RandomAccessFile> file, int64_t size) {
  return std::make_shared<RunFile>(std::move(file), size);
}

}  // namespace ballast::io
