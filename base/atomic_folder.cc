#include "base/atomic_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <random>
#include <system_error>

#include "absl/strings/str_cat.h"

#include "base/cancellation.h"
#include "base/checksum.h"
#include "base/file_descriptor.h"
#include "base/file_replacement.h"
#include "base/status_macros.h"
#include "base/table_logs.h"

namespace ballast {
namespace {

namespace fs = std::filesystem;

// Both are less the umask.
constexpr mode_t kNewFolderMode = 0777;

// How the names of the hidden folders for this path start.
std::string HiddenPrefix(const fs::path& path) {
  const uint32_t hash = ExtendCrc32c(0, path.filename().native());
  return absl::StrCat(".ballast-", absl::Hex(hash, absl::kZeroPad8), "-");
}

fs::path HiddenBeside(const fs::path& path) {
  std::random_device random;
  return path.parent_path() /
         absl::StrCat(HiddenPrefix(path), absl::Hex(random()), absl::Hex(random()));
}

FileDescriptor OpenFolder(const fs::path& path) {
  return FileDescriptor(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

// Removes the hidden folders that this user's killed processes left for the path.
void RemoveAbandoned(const fs::path& path) {
  const std::string prefix = HiddenPrefix(path);
  std::error_code error;
  for (fs::directory_iterator entry(path.parent_path(), error), end; !error && entry != end;
       entry.increment(error)) {
    if (!entry->path().filename().native().starts_with(prefix)) continue;
    const FileDescriptor folder = OpenFolder(entry->path());
    struct stat status = {};
    if (fstat(folder.get(), &status) != 0 || status.st_uid != geteuid() ||
        flock(folder.get(), LOCK_EX | LOCK_NB) != 0) {
      continue;
    }
    // A lock may hold on one machine only. A writer on another then cannot publish what is left.
    const fs::path moved = HiddenBeside(path);
    std::error_code ignored;
    if (rename(entry->path().c_str(), moved.c_str()) == 0) fs::remove_all(moved, ignored);
  }
}

bool HasSuccessMarker(const fs::path& folder) {
  const FileDescriptor marker(
      open((folder / kSuccessMarker).c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  std::string start(kSuccessText.size(), '\0');
  return read(marker.get(), start.data(), start.size()) == std::ssize(start) &&
         start == kSuccessText;
}

}  // namespace

absl::StatusOr<std::unique_ptr<AtomicFolder>> AtomicFolder::Create(const fs::path& path) {
  std::error_code error;
  fs::path resolved = fs::weakly_canonical(fs::absolute(path, error), error);
  if (error) return WriteError(path, error.value());
  if (!resolved.has_filename()) resolved = resolved.parent_path();
  if (fs::equivalent(resolved, ".", error)) {
    return absl::InvalidArgumentError(absl::StrCat(
        "cannot write ", path.string(), ": it is the current folder; name a new folder within it"));
  }
  RETURN_IF_ERROR(CheckLocalOutputOutsideTables(path, path.native()));
  std::unique_ptr<AtomicFolder> folder(new AtomicFolder(resolved, path));
  RETURN_IF_ERROR(folder->Open());
  return folder;
}

absl::StatusOr<std::unique_ptr<AtomicFolder>> AtomicFolder::CreateIn(int parent,
                                                                     const fs::path& entry,
                                                                     std::string name) {
  RETURN_IF_ERROR(CheckLocalOutputOutsideTables(ProcPath(parent) / entry, name));
  std::unique_ptr<AtomicFolder> folder(new AtomicFolder(ProcPath(parent) / entry, std::move(name)));
  RETURN_IF_ERROR(folder->Open());
  return folder;
}

AtomicFolder::~AtomicFolder() {
  part_.Close();
  std::error_code ignored;
  if (!hidden_.empty()) fs::remove_all(hidden_, ignored);
}

absl::Status AtomicFolder::Open() {
  RETURN_IF_ERROR(CheckReplaceable().status());
  RemoveAbandoned(path_);
  const fs::path hidden = HiddenBeside(path_);
  if (mkdir(hidden.c_str(), kNewFolderMode) != 0) return WriteError(name_);
  hidden_ = hidden;
  folder_ = OpenFolder(hidden_);
  struct stat status = {};
  if (!folder_.valid() || fstat(folder_.get(), &status) != 0) return WriteError(name_);
  // Some file systems have neither locks nor modes.
  flock(folder_.get(), LOCK_EX | LOCK_NB);
  usual_mode_ = status.st_mode & ALLPERMS;
  fchmod(folder_.get(), usual_mode_ & ~(S_IRWXG | S_IRWXO));
  return absl::OkStatus();
}

absl::StatusOr<bool> AtomicFolder::CheckReplaceable() const {
  struct stat old = {};
  if (lstat(path_.c_str(), &old) != 0) {
    if (errno == ENOENT) return false;
    return WriteError(name_);
  }
  struct stat parent = {};
  if (stat(path_.parent_path().c_str(), &parent) != 0) return WriteError(name_);
  if (!S_ISDIR(old.st_mode) || old.st_dev != parent.st_dev) {
    return absl::FailedPreconditionError(absl::StrCat(
        "cannot write ", name_,
        S_ISDIR(old.st_mode) ? ": it is a mount point; name a new folder within it"
                             : ": a file has that name; remove it, or give the output a new name"));
  }
  const bool is_output = HasSuccessMarker(path_);
  std::error_code error;
  for (fs::recursive_directory_iterator entry(path_, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string file = entry->path().lexically_relative(path_);
    const fs::file_status status = entry->symlink_status(error);
    const bool is_ours = fs::is_directory(status) || (fs::is_regular_file(status) &&
                                                      (IsPartPath(file) || file == kSuccessMarker));
    if (!is_output || !is_ours) return HoldsOtherDataError(name_, file);
  }
  if (error) return WriteError(name_, error.value());
  RETURN_IF_ERROR(CheckWritable(path_, name_));
  return is_output;
}

absl::Status AtomicFolder::StartPart(const std::string& path) {
  RETURN_IF_ERROR(status_);
  for (size_t slash = path.find('/'); slash != std::string::npos;
       slash = path.find('/', slash + 1)) {
    if (mkdirat(folder_.get(), path.substr(0, slash).c_str(), kNewFolderMode) != 0 &&
        errno != EEXIST) {
      return status_ = WriteError(name_);
    }
  }
  // Starting to write the last part now leaves little for SyncParts to wait for.
  if (part_.valid()) sync_file_range(part_.get(), 0, 0, SYNC_FILE_RANGE_WRITE);
  const int flags = O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC;
  part_ = FileDescriptor(openat(folder_.get(), path.c_str(), flags, kNewFileMode));
  if (!part_.valid()) status_ = WriteError(name_);
  return status_;
}

absl::Status AtomicFolder::Append(std::string_view bytes) {
  while (status_.ok() && !bytes.empty()) {
    const ssize_t written = write(part_.get(), bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(written);
    } else if (errno != EINTR) {
      status_ = WriteError(name_);
    }
  }
  return status_;
}

absl::Status AtomicFolder::Commit() {
  RETURN_IF_ERROR(StartPart(kSuccessMarker));
  RETURN_IF_ERROR(Append(kSuccessText));
  status_ = absl::FailedPreconditionError(absl::StrCat(name_, " is closed"));
  part_.Close();
  RETURN_IF_ERROR(SyncParts());
  return Publish();
}

// One pass at the end lets the file system record many small parts together.
absl::Status AtomicFolder::SyncParts() const {
  std::error_code error;
  for (fs::recursive_directory_iterator entry(ProcPath(folder_.get()), error), end;
       !error && entry != end; entry.increment(error)) {
    RETURN_IF_ERROR(CheckCancelled());
    const FileDescriptor opened(open(entry->path().c_str(), O_RDONLY | O_CLOEXEC));
    // Some file systems cannot sync a folder.
    if (!opened.valid() || (fsync(opened.get()) != 0 && errno != EINVAL)) return WriteError(name_);
  }
  if (error) return WriteError(name_, error.value());
  fsync(folder_.get());
  return absl::OkStatus();
}

absl::Status AtomicFolder::Publish() {
  ASSIGN_OR_RETURN(const bool replaces, CheckReplaceable());
  fchmod(folder_.get(), usual_mode_);
  RETURN_IF_ERROR(InheritAccess(folder_.get(), path_, name_));
  if (replaces) {
    RETURN_IF_ERROR(Exchange());
  } else {
    // This replaces an empty folder, and fails for any other.
    if (rename(hidden_.c_str(), path_.c_str()) != 0) return WriteError(name_);
    hidden_.clear();
  }
  SyncFolder(path_.parent_path());
  return absl::OkStatus();
}

absl::Status AtomicFolder::Exchange() {
  if (renameat2(AT_FDCWD, hidden_.c_str(), AT_FDCWD, path_.c_str(), RENAME_EXCHANGE) == 0) {
    return absl::OkStatus();
  }
  if (errno != EINVAL && errno != ENOSYS) return WriteError(name_);
  // On a file system that cannot swap, such as NFS, the path is absent for a moment.
  const fs::path old = HiddenBeside(path_);
  if (rename(path_.c_str(), old.c_str()) != 0) return WriteError(name_);
  if (rename(hidden_.c_str(), path_.c_str()) != 0) {
    const int error = errno;
    std::error_code ignored;
    fs::rename(old, path_, ignored);
    return WriteError(name_, error);
  }
  hidden_ = old;
  return absl::OkStatus();
}

}  // namespace ballast
