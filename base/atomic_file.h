#pragma once

#include <cerrno>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

#include "base/arithmetic.h"
#include "base/write_back.h"

namespace ballast {

// Freeing a larger file's blocks and cached pages takes too long to keep a caller waiting.
inline constexpr int64_t kQuickToFreeBytes = 16 * kMiB;

// A file that appears whole or not at all. Until Commit, whatever is at the path stays as it is,
// and destroying the object leaves no trace; where the file system has unnamed files, neither does
// a killed process. A replaced file keeps its group, its mode and its access control list, and its
// owner too if this process may give files away. A symbolic link is followed. A pipe or a device,
// such as /dev/null, is written directly. Not thread-safe.
class AtomicFile {
 public:
  // NotFound if the folder does not exist, FailedPrecondition if it cannot be written to, if the
  // file there is read-only, or if that file's group has rights of its own and cannot be kept.
  // InvalidArgument within a table that table_logs.h knows.
  static absl::StatusOr<std::unique_ptr<AtomicFile>> Create(const std::filesystem::path& path);
  // For a file in an open `folder`, which must stay open. `path` gives the file's name, and is
  // otherwise only for messages. No link is followed, and only a regular file is replaced.
  static absl::StatusOr<std::unique_ptr<AtomicFile>> CreateIn(int folder,
                                                              const std::filesystem::path& path);
  ~AtomicFile();

  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  // Unbuffered. ResourceExhausted if the disk is full. After a failure, Commit fails too.
  absl::Status Append(std::string_view bytes);
  // Makes Commit fail if a file has appeared at the path, on the file systems that can tell.
  void ReplaceNothing() { replaces_ = false; }
  // Syncs the contents to disk and gives them the path. The last call.
  absl::Status Commit();

  int64_t size() const { return size_; }

 private:
  explicit AtomicFile(std::filesystem::path path) : path_(std::move(path)) {}

  absl::Status Open();
  absl::Status Publish();
  absl::Status Error(int error = errno) const;

  std::filesystem::path path_;
  std::filesystem::path name_ = path_;  // For messages.
  std::filesystem::path temporary_;     // Empty while the contents have no name.
  int descriptor_ = -1;
  bool direct_ = false;
  bool follows_ = true;  // This says whether a link at path_ is followed.
  bool replaces_ = true;
  int64_t size_ = 0;
  WriteBack write_back_;
  absl::Status status_;
};

// Follows links at the end of a path, even to a file that is not there, as writing would.
std::filesystem::path FollowLinks(std::filesystem::path path);

}  // namespace ballast
