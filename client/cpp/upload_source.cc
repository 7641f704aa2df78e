#include "client/cpp/upload_source.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"

#include "base/status_macros.h"

namespace ballast::client {
namespace {

constexpr int kStopCheckMilliseconds = 50;

FileDescriptor NamelessFile() {
  std::error_code error;
  std::string path = std::filesystem::temp_directory_path(error) / "ballast-XXXXXX";
  FileDescriptor file(error ? -1 : mkostemp(path.data(), O_CLOEXEC));
  if (file.valid()) unlink(path.c_str());
  return file;
}

}  // namespace

absl::Status CannotRead(const std::string& name) {
  return absl::FailedPreconditionError(
      absl::StrCat("cannot read ", name, ": ", std::generic_category().message(errno)));
}

UploadSource::UploadSource(int fd, std::string name, bool spool)
    : fd_(fd), name_(std::move(name)), start_(lseek(fd, 0, SEEK_CUR)) {
  if (start_ < 0 && spool) spool_ = NamelessFile();
}

absl::Status UploadSource::Read(const std::stop_token& stop, std::string& chunk) {
  if (start_ >= 0) return ReadNew(stop, chunk);
  if (position_ < taken_ || ended_) {
    chunk.resize(std::min(kChunkBytes, taken_ - position_));
    if (pread(spool_.get(), chunk.data(), chunk.size(), position_) != std::ssize(chunk)) {
      return CannotRead(name_);
    }
  } else {
    RETURN_IF_ERROR(ReadNew(stop, chunk));
    if (write(spool_.get(), chunk.data(), chunk.size()) != std::ssize(chunk)) spool_.Close();
    taken_ += chunk.size();
    ended_ = chunk.size() < kChunkBytes;
  }
  position_ += chunk.size();
  return absl::OkStatus();
}

bool UploadSource::Rewind() {
  position_ = 0;
  return start_ >= 0 ? lseek(fd_, start_, SEEK_SET) == start_ : spool_.valid();
}

absl::Status UploadSource::ReadNew(const std::stop_token& stop, std::string& chunk) {
  chunk.resize(kChunkBytes);
  size_t size = 0;
  while (size < chunk.size()) {
    if (stop.stop_requested()) return absl::CancelledError("interrupted");
    pollfd request{.fd = fd_, .events = POLLIN};
    if (poll(&request, 1, kStopCheckMilliseconds) <= 0) continue;
    const ssize_t count = read(fd_, chunk.data() + size, chunk.size() - size);
    if (count < 0 && (errno == EINTR || errno == EAGAIN)) continue;
    if (count < 0) return CannotRead(name_);
    if (count == 0) break;
    size += count;
  }
  chunk.resize(size);
  return absl::OkStatus();
}

}  // namespace ballast::client
