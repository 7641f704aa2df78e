#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"

#include "base/data_files.h"

namespace ballast::client {

// The facts about a file that change when it is written to or replaced. The version of a pipe, a
// device or a missing file never changes.
struct FileVersion {
  static FileVersion Of(const std::filesystem::path& path);
  static FileVersion Of(int fd);

  bool operator==(const FileVersion&) const = default;

  uint64_t inode = 0;
  int64_t bytes = 0;
  int64_t modified_seconds = 0;
  int64_t modified_nanoseconds = 0;
};

// Returns the FailedPrecondition error for a file or a folder that changed during its upload.
absl::Status ChangedError(const std::string& name);

// The versions of a table's files at one moment. Thread-safe.
class TableVersion {
 public:
  // `files` are those that ListDataFiles gave for `path`.
  TableVersion(std::filesystem::path path, const std::vector<DataFile>& files);

  // Returns ChangedError if one of the files has changed since, or if a folder has gained or lost
  // one. A Delta table may change, since the log that was listed fixes its version.
  absl::Status CheckUnchanged() const;

 private:
  const std::filesystem::path path_;
  const bool is_delta_table_;
  std::vector<std::pair<std::filesystem::path, FileVersion>> files_;
};

}  // namespace ballast::client
