#include "client/cpp/file_version.h"

#include <sys/stat.h>

#include "absl/strings/str_cat.h"

namespace ballast::client {
namespace {

FileVersion FromStat(const struct stat& file) {
  if (!S_ISREG(file.st_mode)) return {};
  return {.inode = file.st_ino,
          .bytes = file.st_size,
          .modified_seconds = file.st_mtim.tv_sec,
          .modified_nanoseconds = file.st_mtim.tv_nsec};
}

}  // namespace

FileVersion FileVersion::Of(const std::filesystem::path& path) {
  struct stat file = {};
  return stat(path.c_str(), &file) == 0 ? FromStat(file) : FileVersion();
}

FileVersion FileVersion::Of(int fd) {
  struct stat file = {};
  return fstat(fd, &file) == 0 ? FromStat(file) : FileVersion();
}

absl::Status ChangedError(const std::string& name) {
  return absl::FailedPreconditionError(absl::StrCat(
      name, " changed while it was being uploaded; try again once nothing writes to it"));
}

TableVersion::TableVersion(std::filesystem::path path, const std::vector<DataFile>& files)
    : path_(std::move(path)), is_delta_table_(IsDeltaTable(path_)) {
  // The files of a Delta table never change, and the log was listed before the rest. What is
  // written meanwhile belongs to a later version.
  if (is_delta_table_) return;
  for (const DataFile& file : files) files_.emplace_back(file.path, FileVersion::Of(file.path));
}

absl::Status TableVersion::CheckUnchanged() const {
  if (is_delta_table_) return absl::OkStatus();
  for (const auto& [file, version] : files_) {
    if (FileVersion::Of(file) != version) return ChangedError(file);
  }
  const auto now = ListDataFiles(path_);
  return now.ok() && now->size() == files_.size() ? absl::OkStatus() : ChangedError(path_);
}

}  // namespace ballast::client
