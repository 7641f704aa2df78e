#pragma once

#include <sys/types.h>

#include <filesystem>
#include <memory>
#include <utility>

#include "absl/status/statusor.h"

#include "base/file_descriptor.h"

namespace ballast::server {

// A new folder that only this user can enter, and that is deleted with its contents however this
// process ends. If it is killed, a shell that waits for its end deletes the folder. If that shell
// is killed too, the next Create in the same parent does.
class TemporaryFolder {
 public:
  static absl::StatusOr<std::unique_ptr<TemporaryFolder>> Create(
      const std::filesystem::path& parent);
  // Returns $TMPDIR, or else /tmp.
  static std::filesystem::path DefaultParent();

  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }

 private:
  explicit TemporaryFolder(std::filesystem::path path) : path_(std::move(path)) {}

  // The folder is usable even if these fail, as where there are no locks or there is no shell.
  void Lock();
  void StartCleaner();

  std::filesystem::path path_;
  FileDescriptor lock_;        // Shows other processes that the folder is in use.
  FileDescriptor stdin_pipe_;  // The cleaner's standard input, at whose end it deletes the folder.
  pid_t cleaner_ = 0;          // Zero if there is none.
};

}  // namespace ballast::server
