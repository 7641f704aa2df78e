#include "base/data_files.h"

#include <algorithm>
#include <string>
#include <system_error>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

#include "base/status_macros.h"
#include "base/table_logs.h"

namespace ballast {
namespace {

namespace fs = std::filesystem;

absl::Status CannotRead(const fs::path& path, const std::error_code& error) {
  if (error == std::errc::no_such_file_or_directory || error == std::errc::not_a_directory) {
    return absl::NotFoundError(absl::StrCat(path.string(), ": no such file or folder"));
  }
  return absl::FailedPreconditionError(
      absl::StrCat("cannot read ", path.string(), ": ", error.message()));
}

std::vector<std::string> EntriesOf(const std::string& folder) {
  std::vector<std::string> entries;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    entries.push_back(entry->path());
  }
  return entries;
}

}  // namespace

bool IsHiddenName(std::string_view name) {
  return name.starts_with('.') || (name.starts_with('_') && !absl::StrContains(name, '='));
}

absl::Status CheckTableOutputName(std::string_view name) {
  for (const std::string_view extension : {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".zip"}) {
    if (!absl::EndsWithIgnoreCase(name, extension)) continue;
    return absl::InvalidArgumentError(absl::StrCat(
        name, ": Ballast does not write ", extension, " files; end the output's name in ",
        extension == ".zip" ? ".csv.gz or .parquet" : ".csv, which spreadsheet programs open"));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<DataFile>> ListDataFiles(const fs::path& path) {
  std::error_code error;
  const bool folder = fs::is_directory(path, error);
  if (error) return CannotRead(path, error);
  RETURN_IF_ERROR(CheckNoTableLogAbove(fs::weakly_canonical(path, error).native(), EntriesOf));
  if (!folder) return std::vector<DataFile>{{.path = path}};

  std::vector<DataFile> files;
  for (fs::recursive_directory_iterator entry(path, error), end; !error && entry != end;
       entry.increment(error)) {
    std::error_code
        unreadable;  // Reported when the file is opened, as is a link that leads to none.
    RETURN_IF_ERROR(CheckNoTableLog(entry->path().native()));
    if (IsHiddenName(entry->path().filename().native())) {
      entry.disable_recursion_pending();
    } else if (entry->is_symlink(unreadable) || !entry->is_directory(unreadable)) {
      files.push_back({entry->path(), entry->path().lexically_relative(path).parent_path()});
    }
  }
  if (error) return CannotRead(path, error);
  if (files.empty()) {
    return absl::NotFoundError(absl::StrCat("the folder ", path.string(), " holds no data files"));
  }
  std::ranges::sort(files, {},
                    [](const DataFile& file) -> const auto& { return file.path.native(); });
  return files;
}

absl::Status CheckOutside(const fs::path& path, const fs::path& output) {
  std::error_code error;
  if (output.empty() || !fs::is_directory(path, error)) return absl::OkStatus();
  const fs::path below = fs::relative(fs::absolute(output, error), path, error);
  // ".." is a hidden name too.
  if (below.empty() || std::ranges::any_of(below, [](const fs::path& name) {
        return IsHiddenName(name.native());
      })) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrCat("the output would become a part of the input ",
                                                 path.string(), "; put it outside that folder"));
}

}  // namespace ballast
