#include "server/store/state_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <future>
#include <limits>
#include <string>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"

#include "base/arithmetic.h"
#include "base/atomic_file.h"
#include "base/buffer.h"
#include "base/checksum.h"
#include "base/status_macros.h"
#include "server/log/log.h"
#include "server/store/catalog.h"

namespace ballast::server {
namespace {

namespace fs = std::filesystem;

constexpr char kFormatFile[] = "FORMAT";
constexpr char kFormat[] = "ballast state 1";
constexpr char kFilesFolder[] = "files";
constexpr char kLostFolder[] = "lost";
// A file of this size, whose ranges many clients may read at once, is verified only this often.
constexpr int64_t kSlowToVerifyBytes = 16 * kMiB;
constexpr absl::Duration kVerifyInterval = absl::Seconds(10);
// Files leave this much of the disk to the journal, which must record even a deletion.
constexpr int64_t kJournalRoomBytes = 16 * kMiB;
// A temporary journal keeps its log short, and may well be on a small disk.
constexpr int64_t kTemporaryJournalRoomBytes = kMiB;

absl::Status Unusable(const fs::path& path, std::string_view reason) {
  return absl::FailedPreconditionError(
      absl::StrCat("cannot keep state in ", path.string(), ": ", reason));
}

// Returns 0, or an errno.
int SyncPath(const fs::path& path) {
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  // Some file systems cannot sync a folder.
  return file.valid() && (fsync(file.get()) == 0 || errno == EINVAL) ? 0 : errno;
}

int64_t ChangeTime(const struct stat& file) {
  return absl::ToUnixNanos(absl::TimeFromTimespec(file.st_ctim));
}

absl::StatusOr<int64_t> Crc32cOfFile(const fs::path& path, const Progress& progress) {
  uint32_t crc = 0;
  RETURN_IF_ERROR(ReadPieces(path, [&](std::string_view piece) {
    crc = ExtendCrc32c(crc, piece);
    return progress.Report(0);
  }));
  return crc;
}

// A new volume's lost+found does not count, nor the empty file of a daemon that was killed early.
bool IsEmpty(const fs::path& path) {
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(path, error)) {
    const fs::path name = entry.path().filename();
    if (name != "lost+found" && (name != kFormatFile || entry.file_size(error) != 0)) return false;
  }
  return true;
}

absl::Status ClaimFormat(const fs::path& path, bool durable) {
  if (IsEmpty(path)) {
    std::ofstream file(path / kFormatFile);
    file << kFormat << '\n' << std::flush;
    const int error = !file ? errno : durable ? SyncPath(path / kFormatFile) : 0;
    return error == 0 ? absl::OkStatus() : Unusable(path, std::generic_category().message(error));
  }
  std::string format;
  if (!std::getline(std::ifstream(path / kFormatFile), format)) {
    return Unusable(path, "it holds other files. Name a new or empty folder");
  }
  if (format == kFormat) return absl::OkStatus();
  return Unusable(path, absl::StrCat("its format is '", format, "', not '", kFormat, "'"));
}

}  // namespace

absl::Status ReadPieces(const std::filesystem::path& path,
                        const std::function<absl::Status(std::string_view)>& consume) {
  Buffer<char> piece(kMiB);
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  while (file.valid()) {
    const ssize_t size = TEMP_FAILURE_RETRY(read(file.get(), piece.data(), piece.size()));
    if (size == 0) return absl::OkStatus();
    if (size < 0) break;
    RETURN_IF_ERROR(consume(std::string_view(piece.data(), size)));
  }
  return absl::InternalError(
      absl::StrCat("cannot read ", path.string(), ": ", std::generic_category().message(errno)));
}

DiskCharge::DiskCharge(StateFolder& folder, std::string caller, int64_t bytes)
    : folder_(folder), caller_(std::move(caller)), bytes_(bytes) {
  folder_.quota_.Count(caller_, bytes);
}

DiskCharge::~DiskCharge() { folder_.quota_.Count(caller_, -bytes_); }

absl::Status DiskCharge::Add(int64_t bytes) {
  RETURN_IF_ERROR(folder_.Charge(caller_, bytes));
  bytes_ += bytes;
  return absl::OkStatus();
}

StoredFile::~StoredFile() {
  if (!folder_.deletes_) return;
  const bool is_large = size() > kQuickToFreeBytes;
  // The contents last until the file is closed.
  if (is_large && !descriptor_.valid()) {
    descriptor_ = FileDescriptor(open(path_.c_str(), O_RDONLY | O_CLOEXEC));
  }
  unlink(path_.c_str());
  if (!is_large) return;
  using OpenHandles = std::pair<FileDescriptor, WriteBack>;
  auto handles = std::make_shared<OpenHandles>(std::move(descriptor_), std::move(write_back_));
  folder_.cleaner_.Schedule([handles = std::move(handles)]() mutable { handles.reset(); });
}

absl::Status StoredFile::Append(std::string_view bytes) {
  RETURN_IF_ERROR(charge_.Add(bytes.size()));
  crc32c_ = ExtendCrc32c(crc32c_, bytes);
  while (!bytes.empty()) {
    const ssize_t written =
        TEMP_FAILURE_RETRY(write(descriptor_.get(), bytes.data(), bytes.size()));
    if (written < 0) return folder_.StorageError(errno);
    bytes.remove_prefix(written);
  }
  const int error = folder_.durable() ? write_back_.Advance(descriptor_.get(), size()) : 0;
  return error == 0 ? absl::OkStatus() : folder_.StorageError(error);
}

void StoredFile::Close() {
  if (struct stat file = {}; fstat(descriptor_.get(), &file) == 0) {
    verified_ctime_ = ChangeTime(file);
    verified_at_ = absl::GetCurrentTimeNanos();
  }
  descriptor_.Close();
}

absl::Status StoredFile::Reopen() {
  descriptor_ = FileDescriptor(open(path_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
  return descriptor_.valid() ? absl::OkStatus() : folder_.StorageError(errno);
}

absl::Status StoredFile::Verify(const Progress& progress) const {
  const auto damaged = [&](std::string_view fault) {
    LogError("a stored file is damaged", {{"file", path_.string()}, {"error", std::string(fault)}});
    return absl::InternalError(absl::StrCat(
        "the file ", path_.filename().string(), " in the daemon's state folder is damaged: ", fault,
        ". Upload the data and submit the job again, or have the operator restore the file"));
  };
  struct stat file = {};
  if (stat(path_.c_str(), &file) != 0) return damaged(std::generic_category().message(errno));
  if (file.st_size != size()) {
    return damaged(absl::StrCat("it has ", file.st_size, " bytes, not ", size()));
  }
  const absl::Duration age = absl::Nanoseconds(absl::GetCurrentTimeNanos() - verified_at_);
  if (crc32c_ == kNoChecksum ||
      (size() >= kSlowToVerifyBytes && ChangeTime(file) == verified_ctime_ &&
       absl::AbsDuration(age) < kVerifyInterval)) {
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const int64_t crc32c, Crc32cOfFile(path_, progress));
  if (crc32c != crc32c_) return damaged("its checksum is wrong");
  verified_ctime_ = ChangeTime(file);
  verified_at_ = absl::GetCurrentTimeNanos();
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<StateFolder>> StateFolder::Open(const fs::path& path,
                                                               const Options& options) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) return Unusable(path, error.message());

  FileDescriptor lock(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!lock.valid()) return Unusable(path, std::generic_category().message(errno));
  // A file system without locks is still usable.
  if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    return Unusable(path, "another daemon is using it");
  }
  RETURN_IF_ERROR(ClaimFormat(path, options.durable));

  fs::path absolute = fs::absolute(path, error);
  if (error) return Unusable(path, error.message());
  if (mkdir((absolute / kFilesFolder).c_str(), S_IRWXU) != 0 && errno != EEXIST) {
    return Unusable(path, std::generic_category().message(errno));
  }
  return std::unique_ptr<StateFolder>(
      new StateFolder(std::move(absolute), options, std::move(lock)));
}

std::shared_ptr<const StoredFile> StateFolder::OpenExistingFile(const std::string& caller,
                                                                const std::string& name,
                                                                int64_t size, int64_t crc32c) {
  if (std::shared_ptr<const StoredFile> file = existing_[name].lock()) return file;
  const std::shared_ptr<StoredFile> file(
      new StoredFile(*this, path_ / kFilesFolder / fs::path(name).filename(), caller, size));
  file->crc32c_ = crc32c;
  existing_[name] = file;
  return file;
}

void StateFolder::DeleteUnreferencedFiles() {
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(path_ / kFilesFolder, error)) {
    if (existing_[entry.path().filename()].expired()) fs::remove(entry.path(), error);
  }
  existing_.clear();
  deletes_ = true;
}

absl::StatusOr<std::shared_ptr<StoredFile>> StateFolder::NewFile(const std::string& caller) {
  fs::path path = path_ / kFilesFolder / NewId();
  FileDescriptor descriptor(
      open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!descriptor.valid()) return StorageError(errno);
  std::shared_ptr<StoredFile> file(new StoredFile(*this, std::move(path), caller, 0));
  file->descriptor_ = std::move(descriptor);
  return file;
}

absl::Status StateFolder::Sync(std::span<const NamedFile> files) const {
  const auto is_synced = [](const NamedFile& named) { return named.file->synced_.load(); };
  if (!durable() || std::ranges::all_of(files, is_synced)) return absl::OkStatus();
  for (const NamedFile& named : files) {
    if (const int error = SyncPath(named.file->path())) {
      RETURN_IF_ERROR(named.file->Verify());  // It may well have gone.
      return StorageError(error);
    }
    if (const int error = named.file->write_back_.Await()) return StorageError(error);
  }
  if (const int error = SyncPath(path_ / kFilesFolder)) return StorageError(error);
  for (const NamedFile& named : files) named.file->synced_ = true;
  return absl::OkStatus();
}

absl::Status StateFolder::SyncFile(const fs::path& path) const {
  const int error = durable() ? SyncPath(path) : 0;
  return error == 0 ? absl::OkStatus() : StorageError(error);
}

absl::StatusOr<int64_t> StateFolder::Crc32cOf(const std::string& name) const {
  return Crc32cOfFile(path_ / kFilesFolder / fs::path(name).filename(), {});
}

std::vector<fs::path> StateFolder::FilesOtherThan(const std::set<std::string>& names) const {
  std::vector<fs::path> others;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(path_ / kFilesFolder, error)) {
    if (!names.contains(entry.path().filename())) others.push_back(entry.path());
  }
  return others;
}

absl::StatusOr<fs::path> StateFolder::NewLostFolder() const {
  const fs::path parent = path_ / kLostFolder;
  std::string folder =
      parent / absl::FormatTime("%Y%m%dT%H%M%SZ-XXXXXX", absl::Now(), absl::UTCTimeZone());
  if ((mkdir(parent.c_str(), S_IRWXU) != 0 && errno != EEXIST) ||
      mkdtemp(folder.data()) == nullptr) {
    return StorageError(errno);
  }
  return folder;
}

absl::Status StateFolder::MoveFiles(const std::vector<fs::path>& files,
                                    const fs::path& folder) const {
  for (const fs::path& file : files) {
    std::error_code error;
    fs::rename(file, folder / file.filename(), error);
    if (error) return StorageError(error.value());
  }
  RETURN_IF_ERROR(SyncFile(folder));
  return SyncFile(path_ / kFilesFolder);
}

int64_t StateFolder::available_bytes() const { return quota_.AvailableBytes(FreeOnDisk()); }

absl::Status StateFolder::Charge(const std::string& caller, int64_t bytes) {
  if (!HasRoomOnDisk(bytes)) return StorageError(ENOSPC);
  return quota_.Charge(caller, bytes, FreeOnDisk());
}

// Whatever went wrong with the daemon's own files, the caller's request is not at fault.
absl::Status StateFolder::StorageError(int error) const {
  std::string message = absl::StrCat("cannot write to the daemon's state folder, ", path_.string(),
                                     ": ", std::generic_category().message(error));
  if (error == ENOSPC || error == EDQUOT) {
    absl::StrAppend(&message, ". Its last ", JournalRoom() / kMiB,
                    " MiB is kept for the journal. Free some space there",
                    durable() ? "" : ", or point the daemon's $TMPDIR at a larger disk");
  }
  const bool full = error == ENOSPC || error == EDQUOT || error == EFBIG || error == EMFILE;
  return full ? absl::ResourceExhaustedError(message) : absl::InternalError(message);
}

int64_t StateFolder::JournalRoom() const {
  return durable() ? kJournalRoomBytes : kTemporaryJournalRoomBytes;
}

bool StateFolder::HasRoomOnDisk(int64_t bytes) {
  if (bytes <= FreeOnDisk()) return true;
  const auto cleaned = std::make_shared<std::promise<void>>();
  const std::future<void> done = cleaned->get_future();
  cleaner_.Schedule([cleaned] { cleaned->set_value(); });
  done.wait();
  return bytes <= FreeOnDisk();
}

int64_t StateFolder::FreeOnDisk() const {
  struct statvfs disk = {};
  if (fstatvfs(lock_.get(), &disk) != 0 || disk.f_blocks == 0) {
    return std::numeric_limits<int64_t>::max();  // It does not say, so a write will.
  }
  return std::max<int64_t>(static_cast<int64_t>(disk.f_bavail * disk.f_frsize) - JournalRoom(), 0);
}

}  // namespace ballast::server
