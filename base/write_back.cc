#include "base/write_back.h"

#include <fcntl.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <chrono>

#include "base/arithmetic.h"
#include "base/file_descriptor.h"

namespace ballast {
namespace {

// The disk is idle until this much has been written.
constexpr int64_t kLeastBytes = 8 * kMiB;
// Discarding a file waits for this much.
constexpr int64_t kMostBytes = 256 * kMiB;

}  // namespace

struct WriteBack::Backlog {
  int64_t bytes() const { return size - started; }

  // Merely starting the write-back holds up the caller on some systems, and does nothing on others.
  int WriteAndWait(FileDescriptor file) {
    constexpr int kFlags = SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER;
    int error = 0;
    while (error == 0) {
      const int64_t piece = std::min(bytes(), kMostBytes);
      if (piece < kLeastBytes) break;
      if (sync_file_range(file.get(), started.fetch_add(piece), piece, kFlags) != 0) error = errno;
    }
    file.Close();
    // Other errors mean that the call is not supported here.
    return error == EIO || error == ENOSPC || error == EDQUOT ? error : 0;
  }

  std::atomic<int64_t> size = 0;     // Of the file, or 0 once it is discarded.
  std::atomic<int64_t> started = 0;  // The disk has been asked to start on the bytes before this.
};

WriteBack::WriteBack() : backlog_(std::make_shared<Backlog>()) {}

WriteBack::~WriteBack() {
  if (backlog_) backlog_->size = 0;
}

int WriteBack::Advance(int descriptor, int64_t size) {
  backlog_->size = size;
  if (outcome_.valid() && outcome_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
    return 0;
  }
  const int error = Await();
  if (error != 0 || backlog_->bytes() < kLeastBytes) return error;
  outcome_ = std::async(std::launch::async, &Backlog::WriteAndWait, backlog_,
                        FileDescriptor(fcntl(descriptor, F_DUPFD_CLOEXEC, 0)));
  return 0;
}

int WriteBack::Await() const {
  const std::shared_future<int> outcome = outcome_;  // Each thread needs its own.
  return outcome.valid() ? outcome.get() : 0;
}

}  // namespace ballast
