#include "server/jobs/results/releasable_rows.h"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <future>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include "arrow/io/interfaces.h"

#include "base/arithmetic.h"
#include "base/status_macros.h"
#include "core/io/arrow_status.h"

namespace ballast::server {
namespace {

constexpr size_t kPieceBytes = kMiB;
// A stream has stalled when one piece takes this long. Each yield doubles it, up to a limit, so
// that a reader which is merely slow does not have its rows made again for every piece.
constexpr std::chrono::milliseconds kFirstStallTimeout(1000);
constexpr std::chrono::milliseconds kLongestStallTimeout(8000);

// Passes bytes on in pieces, each on another thread, so that the writer can leave a stalled one.
class Forwarder final : public arrow::io::OutputStream {
 public:
  Forwarder(arrow::io::OutputStream& out, const std::function<bool()>& is_wanted)
      : out_(out), is_wanted_(is_wanted) {}

  bool has_released() const { return has_released_; }

  // Waits until all that it has taken is passed on. The file may then be written again from its
  // start, and those bytes are skipped.
  absl::Status Drain() {
    position_ = 0;
    has_released_ = false;
    if (pending_.valid()) RETURN_IF_ERROR(pending_.get());
    sending_ = std::exchange(filling_, {});
    return Send();
  }

  using arrow::io::OutputStream::Write;
  arrow::Status Write(const void* data, int64_t size) override {
    return io::ToArrow(Take(std::string_view(static_cast<const char*>(data), size)));
  }
  arrow::Result<int64_t> Tell() const override { return position_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

 private:
  absl::Status Take(std::string_view bytes) {
    RETURN_IF_ERROR(has_released_ ? absl::AbortedError("the reader has paused") : failure_);
    const int64_t skipped = std::clamp<int64_t>(taken_ - position_, 0, bytes.size());
    position_ += bytes.size();
    bytes.remove_prefix(skipped);
    while (!bytes.empty()) {
      const std::string_view piece = bytes.substr(0, kPieceBytes - filling_.size());
      filling_.append(piece);
      taken_ += piece.size();
      bytes.remove_prefix(piece.size());
      if (filling_.size() < kPieceBytes) break;
      RETURN_IF_ERROR(AwaitPending());
      sending_.swap(filling_);
      filling_.clear();
      pending_ = std::async(std::launch::async, [this] { return Send(); });
    }
    return absl::OkStatus();
  }

  absl::Status AwaitPending() {
    if (!pending_.valid()) return absl::OkStatus();
    while (pending_.wait_for(stall_timeout_) != std::future_status::ready) {
      if (!is_wanted_()) continue;
      has_released_ = true;
      stall_timeout_ = std::min(2 * stall_timeout_, kLongestStallTimeout);
      return absl::AbortedError("the reader has paused");
    }
    return failure_ = pending_.get();
  }

  absl::Status Send() { return io::FromArrow(out_.Write(sending_.data(), sending_.size())); }

  arrow::io::OutputStream& out_;
  const std::function<bool()>& is_wanted_;
  std::chrono::milliseconds stall_timeout_ = kFirstStallTimeout;
  bool has_released_ = false;
  absl::Status failure_;
  int64_t position_ = 0;  // In this writing of the file.
  int64_t taken_ = 0;     // In all of them.
  std::string filling_;
  std::string sending_;
  std::future<absl::Status> pending_;  // Last, so that it ends before what it uses.
};

// Holds the rows only until the first writing takes them. Thread-safe.
class FirstRows {
 public:
  explicit FirstRows(std::shared_ptr<const ResultRows> rows) : rows_(std::move(rows)) {}

  std::shared_ptr<const ResultRows> Take() {
    const std::lock_guard lock(mutex_);
    return std::exchange(rows_, nullptr);
  }

 private:
  std::mutex mutex_;
  std::shared_ptr<const ResultRows> rows_;  // Guarded by mutex_.
};

}  // namespace

ResultRows ReleasableRows(std::shared_ptr<const ResultRows> rows,
                          std::function<absl::StatusOr<std::shared_ptr<const ResultRows>>()> remake,
                          std::function<bool()> is_wanted) {
  ResultRows releasable = {.rows = rows->rows, .memory_bytes = rows->memory_bytes};
  releasable.write = [first = std::make_shared<FirstRows>(std::move(rows)),
                      remake = std::move(remake), is_wanted = std::move(is_wanted)](
                         int64_t begin, int64_t end, const io::SinkOptions& file,
                         arrow::io::OutputStream& out, const Progress& progress) -> absl::Status {
    Forwarder forwarder(out, is_wanted);
    while (true) {
      std::shared_ptr<const ResultRows> held = first->Take();
      if (held == nullptr) {
        ASSIGN_OR_RETURN(held, remake());
      }
      const absl::Status written = held->write(begin, end, file, forwarder, progress);
      held.reset();
      if (!forwarder.has_released()) return written.ok() ? forwarder.Drain() : written;
      RETURN_IF_ERROR(forwarder.Drain());
    }
  };
  return releasable;
}

}  // namespace ballast::server
