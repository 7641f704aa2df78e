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

void SortByPath(std::vector<DataFile>& files) {
  std::ranges::sort(files, {},
                    [](const DataFile& file) -> const auto& { return file.path.native(); });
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

bool IsDeltaTable(const fs::path& path) {
  std::error_code error;
  return !path.empty() && fs::is_directory(path / kDeltaLog, error);
}

absl::StatusOr<std::vector<DataFile>> ListDeltaLog(const fs::path& table) {
  std::vector<DataFile> files;
  for (const char* folder : {kDeltaLog, kDeltaSidecars}) {
    std::error_code error;
    for (fs::directory_iterator entry(table / folder, error), end; !error && entry != end;
         entry.increment(error)) {
      const fs::path& file = entry->path();
      const bool is_log = file.extension() == ".json" || file.extension() == ".parquet";
      if (is_log && !file.filename().native().starts_with('.')) files.push_back({file, folder});
    }
    if (error && error != std::errc::no_such_file_or_directory) {
      return CannotRead(table / folder, error);
    }
    if (files.empty()) {
      return absl::InvalidArgumentError(absl::StrCat(
          table.string(), " is a Delta table whose log has no commits; restore its ", kDeltaLog));
    }
  }
  SortByPath(files);
  return files;
}

absl::StatusOr<std::vector<DataFile>> ListDataFiles(const fs::path& path) {
  std::error_code error;
  const bool folder = fs::is_directory(path, error);
  if (error) return CannotRead(path, error);
  // The log is listed first, so that the files which it names are there when the rest is listed.
  std::vector<DataFile> log;
  if (IsDeltaTable(path)) {
    ASSIGN_OR_RETURN(log, ListDeltaLog(path));
  } else {
    RETURN_IF_ERROR(
        CheckNoTableLogAbove(fs::weakly_canonical(path, error).native(), ListLocalFolder));
  }
  if (!folder) return std::vector<DataFile>{{.path = path}};

  std::vector<DataFile> files;
  for (fs::recursive_directory_iterator entry(path, error), end; !error && entry != end;
       entry.increment(error)) {
    std::error_code
        unreadable;  // Reported when the file is opened, as is a link that leads to none.
    if (log.empty()) RETURN_IF_ERROR(CheckNoTableLog(entry->path().native()));
    if (IsHiddenName(entry->path().filename().native())) {
      entry.disable_recursion_pending();
    } else if (entry->is_symlink(unreadable) || !entry->is_directory(unreadable)) {
      files.push_back({entry->path(), entry->path().lexically_relative(path).parent_path()});
    }
  }
  if (error) return CannotRead(path, error);
  SortByPath(files);
  files.insert(files.begin(), log.begin(), log.end());
  if (files.empty()) {
    return absl::NotFoundError(absl::StrCat("the folder ", path.string(), " holds no data files"));
  }
  return files;
}

absl::Status CheckOutside(const fs::path& path, const fs::path& output) {
  std::error_code error;
  if (fs::is_directory(output, error) && fs::exists(path, error)) {
    const fs::path within = fs::relative(path, output, error);
    if (!within.empty() && *within.begin() != "..") {
      return absl::InvalidArgumentError(absl::StrCat("the output would replace the input ",
                                                     path.string(), "; give it a new name"));
    }
  }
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
