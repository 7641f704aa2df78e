#include "base/atomic_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <random>
#include <string>
#include <system_error>
#include <thread>
#include <utility>

#include "absl/strings/str_cat.h"

#include "base/file_descriptor.h"
#include "base/file_replacement.h"
#include "base/status_macros.h"
#include "base/table_logs.h"

namespace ballast {
namespace {

namespace fs = std::filesystem;

constexpr int kMaxLinks = 40;

fs::path FolderOf(const fs::path& path) {
  return path.has_parent_path() ? path.parent_path() : fs::path(".");
}

fs::path TemporaryBeside(const fs::path& path) {
  std::random_device random;
  return FolderOf(path) / absl::StrCat(".ballast-", absl::Hex(random()), absl::Hex(random()));
}

// Returns -1 where a file cannot be made without a name, or could not be given one later.
int OpenUnnamed(const fs::path& folder) {
  const int descriptor = open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, kNewFileMode);
  if (descriptor < 0 || access(ProcPath(descriptor).c_str(), F_OK) == 0) return descriptor;
  close(descriptor);
  return -1;
}

bool Rename(const fs::path& from, const fs::path& to, bool replaces) {
  if (!replaces) {
    if (renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0) return true;
    if (errno != EINVAL && errno != ENOSYS) return false;
  }
  return rename(from.c_str(), to.c_str()) == 0;
}

// A replaced file's blocks and cached pages are freed when its last descriptor is closed.
void FreeInBackground(FileDescriptor file) {
  struct stat found = {};
  if (!file.valid() || fstat(file.get(), &found) != 0 || found.st_size <= kQuickToFreeBytes) return;
  try {
    std::thread([closed = std::move(file)] {}).detach();
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): it was closed here instead.
  }
}

}  // namespace

fs::path FollowLinks(fs::path path) {
  std::error_code error;
  for (int i = 0; i < kMaxLinks && fs::is_symlink(path, error); ++i) {
    path = FolderOf(path) / fs::read_symlink(path, error);
  }
  return path;
}

absl::StatusOr<std::unique_ptr<AtomicFile>> AtomicFile::Create(const fs::path& path) {
  std::unique_ptr<AtomicFile> file(new AtomicFile(path));
  RETURN_IF_ERROR(file->Open());
  return file;
}

absl::StatusOr<std::unique_ptr<AtomicFile>> AtomicFile::CreateIn(int folder, const fs::path& path) {
  std::unique_ptr<AtomicFile> file(new AtomicFile(ProcPath(folder) / path.filename()));
  file->name_ = path;
  file->follows_ = false;
  RETURN_IF_ERROR(file->Open());
  return file;
}

AtomicFile::~AtomicFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

absl::Status AtomicFile::Open() {
  if (path_.empty()) return absl::InvalidArgumentError("the output path is empty");
  struct stat existing = {};
  const bool exists = (follows_ ? stat : lstat)(path_.c_str(), &existing) == 0;
  if (!exists && errno != ENOENT) return Error();
  direct_ = exists && !S_ISREG(existing.st_mode);
  if (direct_ && !follows_) return Error(EEXIST);
  if (direct_) {
    descriptor_ = open(path_.c_str(), O_WRONLY | O_CLOEXEC);
    return descriptor_ < 0 ? Error() : absl::OkStatus();
  }
  RETURN_IF_ERROR(CheckLocalOutputOutsideTables(path_, name_.native()));
  if (follows_ && FollowLinks(path_) != path_) {
    name_ = path_ = FollowLinks(path_);
    RETURN_IF_ERROR(CheckLocalOutputOutsideTables(path_, name_.native()));
  }
  descriptor_ = OpenUnnamed(FolderOf(path_));
  if (descriptor_ < 0) {
    const fs::path temporary = TemporaryBeside(path_);
    descriptor_ = open(temporary.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC,
                       exists ? S_IRUSR | S_IWUSR : kNewFileMode);
    if (descriptor_ < 0) return Error();
    temporary_ = temporary;
  }
  return InheritAccess(descriptor_, path_, name_);
}

absl::Status AtomicFile::Append(std::string_view bytes) {
  while (status_.ok() && !bytes.empty()) {
    const ssize_t written = write(descriptor_, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(written);
      size_ += written;
    } else if (errno != EINTR) {
      status_ = Error();
    }
  }
  if (!status_.ok() || direct_) return status_;
  if (const int error = write_back_.Advance(descriptor_, size_)) status_ = Error(error);
  return status_;
}

absl::Status AtomicFile::Commit() {
  RETURN_IF_ERROR(status_);
  status_ = absl::FailedPreconditionError(absl::StrCat(path_.string(), " is closed"));
  if (!direct_) RETURN_IF_ERROR(Publish());
  close(std::exchange(descriptor_, -1));
  return absl::OkStatus();
}

absl::Status AtomicFile::Publish() {
  if (const int error = write_back_.Await()) return Error(error);
  // The old file may have changed since Open.
  RETURN_IF_ERROR(InheritAccess(descriptor_, path_, name_));
  if (fsync(descriptor_) != 0) return Error();
  if (temporary_.empty()) {
    // A link cannot replace a file, so the contents pass through a name of their own.
    const fs::path temporary = TemporaryBeside(path_);
    if (linkat(AT_FDCWD, ProcPath(descriptor_).c_str(), AT_FDCWD, temporary.c_str(),
               AT_SYMLINK_FOLLOW) != 0) {
      return Error();
    }
    temporary_ = temporary;
  }
  FileDescriptor replaced(open(path_.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  if (!Rename(temporary_, path_, replaces_)) return Error();
  temporary_.clear();
  SyncFolder(FolderOf(path_));
  FreeInBackground(std::move(replaced));
  return absl::OkStatus();
}

absl::Status AtomicFile::Error(int error) const { return WriteError(name_, error); }

}  // namespace ballast
