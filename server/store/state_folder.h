#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"

#include "base/file_descriptor.h"

namespace ballast::server {

class StateFolder;

// A file in the state folder, which is deleted with this object. It is filled once and then shared
// as const, so it lasts as long as any dataset, job or result needs it.
class StoredFile {
 public:
  ~StoredFile();
  StoredFile(const StoredFile&) = delete;
  StoredFile& operator=(const StoredFile&) = delete;

  // Unbuffered. ResourceExhausted if the disk is full.
  absl::Status Append(std::string_view bytes);
  // Ends the writing.
  void Close() { descriptor_.Close(); }

  const std::filesystem::path& path() const { return path_; }
  int64_t size() const { return size_; }

 private:
  friend StateFolder;
  StoredFile(std::filesystem::path path, FileDescriptor descriptor)
      : path_(std::move(path)), descriptor_(std::move(descriptor)) {}

  std::filesystem::path path_;
  FileDescriptor descriptor_;
  int64_t size_ = 0;
};

// A new folder that only this user can enter, and that is deleted with its contents.
class TemporaryFolder {
 public:
  static absl::StatusOr<std::unique_ptr<TemporaryFolder>> Create(
      const std::filesystem::path& parent);
  // $TMPDIR, or /tmp.
  static std::filesystem::path DefaultParent();

  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }

 private:
  explicit TemporaryFolder(std::filesystem::path path) : path_(std::move(path)) {}

  std::filesystem::path path_;
};

// Where one daemon keeps uploads and results. It numbers its files, so no caller's text is ever
// part of a path. Thread-safe.
class StateFolder {
 public:
  // Makes the folder if need be, and clears what an earlier daemon left. FailedPrecondition if it
  // is in use, is of another format, or holds files and is no state folder.
  static absl::StatusOr<std::unique_ptr<StateFolder>> Open(const std::filesystem::path& path);

  absl::StatusOr<std::shared_ptr<StoredFile>> NewFile();

 private:
  StateFolder(std::filesystem::path files, FileDescriptor lock)
      : files_(std::move(files)), lock_(std::move(lock)) {}

  const std::filesystem::path files_;
  const FileDescriptor lock_;
  std::atomic<int64_t> last_file_ = 0;
};

}  // namespace ballast::server
