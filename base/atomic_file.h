#pragma once

#include <cstdint>
#include <filesystem>
#include <future>
#include <memory>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace ballast {

// A file that appears whole or not at all. Until Commit, whatever is at the path stays as it is,
// and destroying the object leaves no trace; where the file system has unnamed files, neither does
// a killed process. A replaced file keeps its permissions, and a symbolic link is followed. A pipe
// or a device, such as /dev/null, is written directly. Not thread-safe.
class AtomicFile {
 public:
  // NotFound if the folder does not exist, FailedPrecondition if it cannot be written to.
  static absl::StatusOr<std::unique_ptr<AtomicFile>> Create(const std::filesystem::path& path);
  ~AtomicFile();

  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  // Unbuffered. ResourceExhausted if the disk is full. After a failure, Commit fails too.
  absl::Status Append(std::string_view bytes);
  // Syncs the contents to disk and gives them the path. The last call.
  absl::Status Commit();

  int64_t size() const { return size_; }

 private:
  explicit AtomicFile(std::filesystem::path path) : path_(std::move(path)) {}

  absl::Status Open();
  // Keeps the disk at work on what has been appended, on a thread of its own.
  void WriteBack();
  // Waits for that. False, with errno set, if it failed.
  bool AwaitWriteBack();
  absl::Status Publish();
  // The error that errno describes.
  absl::Status Error() const;

  std::filesystem::path path_;
  std::filesystem::path temporary_;  // Empty while the contents have no name.
  int descriptor_ = -1;
  bool direct_ = false;
  int64_t size_ = 0;
  int64_t flushed_ = 0;            // The disk has been asked to start on the bytes before this.
  std::future<int> writing_back_;  // Gives errno, or 0.
  absl::Status status_;
};

// Creates, fills and commits an AtomicFile.
absl::Status WriteFileAtomically(const std::filesystem::path& path, std::string_view contents);

}  // namespace ballast
