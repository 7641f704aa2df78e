#include "base/write_back.h"

#include <fcntl.h>

#include <algorithm>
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

// Merely starting the write-back holds up the caller on some systems, and does nothing on others.
int WriteAndWait(FileDescriptor file, int64_t from, int64_t bytes) {
  constexpr int kFlags = SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER;
  const int error = sync_file_range(file.get(), from, bytes, kFlags) == 0 ? 0 : errno;
  file.Close();
  // Other errors mean that the call is not supported here.
  return error == EIO || error == ENOSPC || error == EDQUOT ? error : 0;
}

}  // namespace

int WriteBack::Advance(int descriptor, int64_t size) {
  if (outcome_.valid() && outcome_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
    return 0;
  }
  const int error = Await();
  const int64_t bytes = std::min(size - started_, kMostBytes);
  if (error != 0 || bytes < kLeastBytes) return error;
  outcome_ = std::async(std::launch::async, WriteAndWait,
                        FileDescriptor(fcntl(descriptor, F_DUPFD_CLOEXEC, 0)), started_, bytes);
  started_ += bytes;
  return 0;
}

int WriteBack::Await() const {
  const std::shared_future<int> outcome = outcome_;  // Each thread needs its own.
  return outcome.valid() ? outcome.get() : 0;
}

}  // namespace ballast
