#include "base/data_files.h"

#include <algorithm>
#include <string>
#include <system_error>

#include "absl/strings/str_cat.h"

namespace ballast {
namespace {

namespace fs = std::filesystem;

absl::Status CannotRead(const fs::path& path, const std::error_code& error) {
  if (error == std::errc::no_such_file_or_directory) {
    return absl::NotFoundError(absl::StrCat(path.string(), ": no such file or folder"));
  }
  return absl::FailedPreconditionError(
      absl::StrCat("cannot read ", path.string(), ": ", error.message()));
}

bool IsHidden(const fs::path& path) {
  const std::string name = path.filename();
  return name.starts_with('.') || name.starts_with('_');
}

}  // namespace

absl::StatusOr<std::vector<fs::path>> ListDataFiles(const fs::path& path) {
  std::error_code error;
  const bool folder = fs::is_directory(path, error);
  if (error) return CannotRead(path, error);
  if (!folder) return std::vector{path};

  std::vector<fs::path> files;
  fs::recursive_directory_iterator entry(path, fs::directory_options::follow_directory_symlink,
                                         error);
  for (; !error && entry != fs::end(entry); entry.increment(error)) {
    if (IsHidden(entry->path())) {
      entry.disable_recursion_pending();
      continue;
    }
    if (fs::is_regular_file(entry->path(), error)) files.push_back(entry->path());
    // A broken link may stand for rows, which must not go missing unnoticed.
    if (error) return CannotRead(entry->path(), error);
  }
  if (error) return CannotRead(path, error);
  if (files.empty()) {
    return absl::NotFoundError(absl::StrCat(path.string(), ": the folder holds no data files"));
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace ballast
