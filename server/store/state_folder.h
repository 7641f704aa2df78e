#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"

#include "base/file_descriptor.h"
#include "base/progress.h"
#include "base/thread_pool.h"
#include "base/write_back.h"
#include "server/store/disk_quota.h"

namespace ballast::server {

class StateFolder;

// Calls `consume` with a file's bytes, a piece at a time.
absl::Status ReadPieces(const std::filesystem::path& path,
                        const std::function<absl::Status(std::string_view)>& consume);

// A number of bytes that counts against the state folder's quota, and against one caller's share of
// it, until this object is destroyed.
class DiskCharge {
 public:
  // Counts `bytes` that are already on the disk, even beyond the quota.
  DiskCharge(StateFolder& folder, std::string caller, int64_t bytes = 0);
  ~DiskCharge();
  DiskCharge(const DiskCharge&) = delete;
  DiskCharge& operator=(const DiskCharge&) = delete;

  // Counts more bytes, or returns ResourceExhausted if the quota, the caller's share or the disk
  // has no room for them.
  absl::Status Add(int64_t bytes);
  int64_t bytes() const { return bytes_; }

 private:
  StateFolder& folder_;
  const std::string caller_;
  int64_t bytes_;
};

// A file in the state folder, which is deleted with this object. It is filled once and then shared
// as const, so it lasts as long as any dataset, job or result needs it.
class StoredFile {
 public:
  static constexpr int64_t kNoChecksum = -1;

  ~StoredFile();

  // Writes without buffering. Returns ResourceExhausted if the quota or the disk is full.
  absl::Status Append(std::string_view bytes);
  // Ends the writing.
  void Close();
  // Lets the writing go on, in a closed file that has not been shared yet.
  absl::Status Reopen();

  // Returns Internal, and logs the damage, unless the file on disk is still what was written. Call
  // it before each use. It reads the whole file, unless the file is large, unmodified and was
  // verified moments ago.
  absl::Status Verify(const Progress& progress = {}) const;

  const std::filesystem::path& path() const { return path_; }
  int64_t size() const { return charge_.bytes(); }
  int64_t crc32c() const { return crc32c_; }

 private:
  friend StateFolder;
  StoredFile(StateFolder& folder, std::filesystem::path path, std::string caller, int64_t size)
      : folder_(folder), path_(std::move(path)), charge_(folder, std::move(caller), size) {}

  StateFolder& folder_;
  const std::filesystem::path path_;
  DiskCharge charge_;
  int64_t crc32c_ = 0;
  FileDescriptor descriptor_;
  WriteBack write_back_;
  mutable std::atomic<bool> synced_ = false;
  // When the file was last verified, and its ctime then, both in Unix nanoseconds.
  mutable std::atomic<int64_t> verified_at_ = 0;
  mutable std::atomic<int64_t> verified_ctime_ = 0;
};

struct NamedFile {
  std::string name;  // For messages, and a hint at the format.
  std::shared_ptr<const StoredFile> file;
  std::string folder;  // As in io::Part.
};

// The folder in which one daemon keeps uploads and results. It names its files itself, so no
// caller's text is ever part of a path. It must outlive its files. Thread-safe, except where noted.
class StateFolder {
 public:
  struct Options {
    int64_t quota = 0;         // 0 for none.
    bool durable = false;      // This says whether a later daemon will want what is in it.
    int64_t caller_quota = 0;  // The most that one caller may hold. 0 leaves it to SetShared.
  };

  // Opens the folder, and creates it if it is absent. Returns FailedPrecondition if it is in use,
  // has another format, or holds files but is not a state folder.
  static absl::StatusOr<std::unique_ptr<StateFolder>> Open(const std::filesystem::path& path,
                                                           const Options& options);

  const std::filesystem::path& path() const { return path_; }
  bool durable() const { return options_.durable; }

  // The next three are for the start and the end of a daemon, and are not thread-safe. No file is
  // deleted before DeleteUnreferencedFiles or after StopDeletingFiles.
  //
  // Returns a file that an earlier daemon left. If it has gone or changed, its Verify will say so.
  std::shared_ptr<const StoredFile> OpenExistingFile(const std::string& caller,
                                                     const std::string& name, int64_t size,
                                                     int64_t crc32c);
  // Deletes the files that OpenExistingFile has not returned, or that are no longer held. This is
  // safe only if the journal is intact.
  void DeleteUnreferencedFiles();
  void StopDeletingFiles() { deletes_ = false; }

  // See DiskQuota.
  void SetShared(bool is_shared) { quota_.SetShared(is_shared); }

  absl::StatusOr<std::shared_ptr<StoredFile>> NewFile(const std::string& caller);
  // Syncs complete files so that they survive a loss of power, if the folder is durable.
  absl::Status Sync(std::span<const NamedFile> files) const;
  // Does the same for any one file or folder.
  absl::Status SyncFile(const std::filesystem::path& path) const;

  // Computes the checksum of a stored file, for a journal that was written without checksums.
  absl::StatusOr<int64_t> Crc32cOf(const std::string& name) const;

  // These three set aside the stored files that the journal does not account for, which must not be
  // deleted.
  std::vector<std::filesystem::path> FilesOtherThan(const std::set<std::string>& names) const;
  absl::StatusOr<std::filesystem::path> NewLostFolder() const;
  absl::Status MoveFiles(const std::vector<std::filesystem::path>& files,
                         const std::filesystem::path& folder) const;

  int64_t used_bytes() const { return quota_.used_bytes(); }
  // Returns the room that is left within both the quota and the disk.
  int64_t available_bytes() const;

 private:
  friend DiskCharge;
  friend StoredFile;

  StateFolder(std::filesystem::path path, const Options& options, FileDescriptor lock)
      : path_(std::move(path)), options_(options), lock_(std::move(lock)) {}

  // Counts `bytes` more for a caller, if the disk and the quota have room.
  absl::Status Charge(const std::string& caller, int64_t bytes);
  // Returns the error for a write to the folder that failed with this errno.
  absl::Status StorageError(int error) const;
  int64_t JournalRoom() const;
  int64_t FreeOnDisk() const;
  // Waits, if need be, for the room that deleted files are giving back.
  bool HasRoomOnDisk(int64_t bytes);

  const std::filesystem::path path_;
  const Options options_;
  const FileDescriptor lock_;
  DiskQuota quota_{options_.quota, options_.caller_quota};
  std::atomic<bool> deletes_ = false;
  std::map<std::string, std::weak_ptr<const StoredFile>> existing_;
  ThreadPool cleaner_{1};  // Lets go of large files, once they have no name.
};

}  // namespace ballast::server
