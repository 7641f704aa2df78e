#pragma once

#include <cstdint>
#include <stop_token>
#include <string>

#include "absl/status/status.h"

#include "base/arithmetic.h"
#include "base/file_descriptor.h"

namespace ballast::client {

// Returns a FailedPrecondition error that says what errno means.
absl::Status CannotRead(const std::string& name);

// Reads the rest of an open file in chunks, as many times as an upload needs. Not thread-safe.
class UploadSource {
 public:
  static constexpr int64_t kChunkBytes = kMiB;

  // With `spool`, what is read from a pipe is also kept in a nameless temporary file.
  UploadSource(int fd, std::string name, bool spool);

  // Fills `chunk`, which comes back short only at the end. A silent pipe does not keep it from
  // stopping.
  absl::Status Read(const std::stop_token& stop, std::string& chunk);
  // Goes back to the first chunk. Returns false for a pipe whose bytes could not be kept.
  bool Rewind();

 private:
  absl::Status ReadNew(const std::stop_token& stop, std::string& chunk);

  const int fd_;
  const std::string name_;
  const int64_t start_;  // Negative for a pipe.
  FileDescriptor spool_;
  int64_t taken_ = 0;     // From a pipe.
  int64_t position_ = 0;  // Among those bytes.
  bool ended_ = false;
};

}  // namespace ballast::client
