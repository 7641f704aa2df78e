#pragma once

#include <sys/types.h>
#include <unistd.h>

#include <utility>

namespace ballast {

inline constexpr mode_t kNewFileMode = 0666;  // Less the umask.

// Closes a file descriptor.
class FileDescriptor {
 public:
  explicit FileDescriptor(int fd = -1) : fd_(fd) {}
  FileDescriptor(FileDescriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  FileDescriptor& operator=(FileDescriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~FileDescriptor() { Close(); }

  int get() const { return fd_; }
  bool valid() const { return fd_ >= 0; }

  void Close() {
    if (valid()) close(std::exchange(fd_, -1));
  }

 private:
  int fd_;
};

}  // namespace ballast
