#include "server/store/state_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <string>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"

#include "base/status_macros.h"

namespace ballast::server {
namespace {

namespace fs = std::filesystem;

constexpr char kFormatFile[] = "FORMAT";
constexpr char kFormat[] = "ballast state 1";
constexpr char kFilesFolder[] = "files";

// Whatever went wrong with the daemon's own files, the caller's request is not at fault.
absl::Status StorageError(int error) {
  const std::string message = absl::StrCat("cannot write to the daemon's state folder: ",
                                           std::generic_category().message(error));
  const bool full = error == ENOSPC || error == EDQUOT || error == EFBIG || error == EMFILE;
  return full ? absl::ResourceExhaustedError(message) : absl::InternalError(message);
}

absl::Status Unusable(const fs::path& path, std::string_view reason) {
  return absl::FailedPreconditionError(
      absl::StrCat("cannot keep state in ", path.string(), ": ", reason));
}

// A new volume's lost+found does not count.
bool IsEmpty(const fs::path& path) {
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(path, error)) {
    if (entry.path().filename() != "lost+found") return false;
  }
  return true;
}

absl::Status ClaimFormat(const fs::path& path) {
  if (IsEmpty(path)) {
    std::ofstream file(path / kFormatFile);
    file << kFormat << '\n' << std::flush;
    return file ? absl::OkStatus() : Unusable(path, "it cannot be written to");
  }
  std::string format;
  if (!std::getline(std::ifstream(path / kFormatFile), format)) {
    return Unusable(path, "it holds other files. Name a new or empty folder");
  }
  if (format == kFormat) return absl::OkStatus();
  return Unusable(path, absl::StrCat("its format is '", format, "', not '", kFormat, "'"));
}

}  // namespace

StoredFile::~StoredFile() { unlink(path_.c_str()); }

absl::Status StoredFile::Append(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written =
        TEMP_FAILURE_RETRY(write(descriptor_.get(), bytes.data(), bytes.size()));
    if (written < 0) return StorageError(errno);
    bytes.remove_prefix(written);
    size_ += written;
  }
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<TemporaryFolder>> TemporaryFolder::Create(const fs::path& parent) {
  std::string path = parent / "ballast-XXXXXX";
  if (mkdtemp(path.data()) == nullptr) {
    return Unusable(parent, std::generic_category().message(errno));
  }
  return std::unique_ptr<TemporaryFolder>(new TemporaryFolder(path));
}

fs::path TemporaryFolder::DefaultParent() {
  std::error_code error;
  const fs::path parent = fs::absolute(fs::temp_directory_path(error), error);
  return error ? "/tmp" : parent;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

absl::StatusOr<std::unique_ptr<StateFolder>> StateFolder::Open(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) return Unusable(path, error.message());

  FileDescriptor lock(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!lock.valid()) return Unusable(path, std::generic_category().message(errno));
  // A file system without locks is still usable.
  if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    return Unusable(path, "another daemon is using it");
  }
  RETURN_IF_ERROR(ClaimFormat(path));

  const fs::path files = fs::absolute(path / kFilesFolder, error);
  if (!error) fs::remove_all(files, error);
  if (error) return Unusable(path, error.message());
  if (mkdir(files.c_str(), S_IRWXU) != 0) {
    return Unusable(path, std::generic_category().message(errno));
  }
  return std::unique_ptr<StateFolder>(new StateFolder(files, std::move(lock)));
}

absl::StatusOr<std::shared_ptr<StoredFile>> StateFolder::NewFile() {
  fs::path path = files_ / std::to_string(++last_file_);
  FileDescriptor descriptor(
      open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!descriptor.valid()) return StorageError(errno);
  return std::shared_ptr<StoredFile>(new StoredFile(std::move(path), std::move(descriptor)));
}

}  // namespace ballast::server
