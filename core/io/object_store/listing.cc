#include "core/io/object_store/listing.h"

#include <fnmatch.h>

#include <algorithm>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "arrow/filesystem/filesystem.h"

#include "base/data_files.h"
#include "base/parts_folder.h"
#include "base/status_macros.h"
#include "base/table_logs.h"
#include "core/io/arrow_status.h"
#include "core/io/object_store/object_file.h"
#include "core/io/object_store/unfinished_folder.h"

namespace ballast::io {
namespace {

using arrow::fs::FileInfo;

// Names of dots count as hidden, so no key leads out of the prefix.
bool IsHidden(std::string_view relative) {
  const std::vector<std::string_view> names = absl::StrSplit(relative, absl::ByAnyChar("/\\"));
  return std::ranges::any_of(names, IsHiddenName);
}

bool Matches(const std::string& pattern, const std::string& path) {
  return fnmatch(pattern.c_str(), path.c_str(), FNM_PATHNAME | FNM_LEADING_DIR | FNM_NOESCAPE) == 0;
}

struct ListedFiles {
  std::string root;  // Folders are counted from here.
  std::vector<FileInfo> files;
  bool is_delta_log = false;
};

// The files are empty unless `table` is a Delta table.
absl::StatusOr<ListedFiles> ListDeltaLog(arrow::fs::FileSystem& store, const std::string& table) {
  arrow::fs::FileSelector selector;
  selector.base_dir = absl::StrCat(table, "/", kDeltaLog);
  selector.recursive = true;
  selector.allow_not_found = true;
  ListedFiles found = {.root = table + '/', .is_delta_log = true};
  ASSIGN_OR_RETURN(found.files, FromStore(store.GetFileInfo(selector)));
  std::erase_if(found.files, [&](const FileInfo& file) {
    const std::string folder = file.dir_name();
    return !file.IsFile() || (folder != selector.base_dir && folder != found.root + kDeltaSidecars);
  });
  return found;
}

// Credentials are often for one prefix alone, so what lies above it may not be listed. Any other
// failure goes to `status`.
ListFolder FolderLister(arrow::fs::FileSystem& store, absl::Status& status) {
  return [&store, &status](const std::string& folder) {
    std::vector<std::string> entries;
    if (!status.ok()) return entries;
    arrow::fs::FileSelector selector;
    selector.base_dir = folder;
    selector.allow_not_found = true;
    const absl::StatusOr<std::vector<FileInfo>> files = FromStore(store.GetFileInfo(selector));
    if (absl::IsUnavailable(files.status())) status = files.status();
    if (!files.ok()) return entries;
    for (const FileInfo& file : *files) entries.push_back(file.path());
    return entries;
  };
}

// Refuses an unfinished folder at or below the root, if the pattern asks for any of its parts.
absl::Status CheckNoneUnfinished(const ListedFiles& found, const std::string& pattern) {
  for (const FileInfo& marker : found.files) {
    std::string_view folder = marker.path();
    if (!absl::ConsumeSuffix(&folder, kIncompleteMarker) || !folder.ends_with('/')) continue;
    for (const FileInfo& file : found.files) {
      if (!file.path().starts_with(folder)) continue;
      const std::string relative(absl::StripPrefix(PublishedPath(folder, file.path()), found.root));
      if (!IsHidden(relative) && (pattern.empty() || Matches(pattern, relative))) {
        return PartOfUnfinishedError(folder);
      }
    }
  }
  return absl::OkStatus();
}

// `pattern` is for what follows the root, and may be empty.
absl::StatusOr<ListedFiles> ListBelow(arrow::fs::FileSystem& store, const std::string& root,
                                      const std::string& pattern) {
  arrow::fs::FileSelector selector;
  selector.base_dir = root;
  selector.recursive = true;
  selector.allow_not_found = true;
  ListedFiles found = {.root = root + '/'};
  ASSIGN_OR_RETURN(found.files, FromStore(store.GetFileInfo(selector)));
  const std::string marker = found.root + kIncompleteMarker;
  if (pattern.empty() && std::ranges::count(found.files, marker, &FileInfo::path) > 0) {
    ASSIGN_OR_RETURN(StagedParts staged, FindStagedParts(store, found.root, found.files));
    return ListedFiles{.root = std::move(staged.root), .files = std::move(staged.files)};
  }
  RETURN_IF_ERROR(CheckNoneUnfinished(found, pattern));
  RETURN_IF_ERROR(CheckNotInUnfinished(store, root));
  // Each table's folder, and why it is refused. A glob may pass some by.
  std::map<std::string, absl::Status> tables;
  for (const FileInfo& file : found.files) {
    if (const auto table = TableOfLog(file.path()))
      tables.try_emplace(*table, CheckNoTableLog(file.path()));
  }
  std::erase_if(found.files, [&](const FileInfo& file) {
    if (!file.IsFile() || !file.path().starts_with(found.root)) return true;
    const std::string relative = file.path().substr(found.root.size());
    return IsHidden(relative) || (!pattern.empty() && !Matches(pattern, relative));
  });
  std::ranges::sort(found.files, FileInfo::ByPath());
  for (const auto& [table, refusal] : tables) {
    const auto first = std::ranges::lower_bound(found.files, table, {}, &FileInfo::path);
    if (first != found.files.end() && first->path().starts_with(table)) return refusal;
  }
  return found;
}

absl::StatusOr<ListedFiles> FindObjects(arrow::fs::FileSystem& store, const ObjectUri& uri) {
  if (uri.path.empty()) return absl::InvalidArgumentError("name a bucket");
  if (!uri.is_prefix && absl::StrContains(uri.path, '/')) {
    ASSIGN_OR_RETURN(FileInfo file, FromStore(store.GetFileInfo(uri.path)));
    if (file.IsFile()) return ListedFiles{.root = uri.path, .files = {std::move(file)}};
  }
  ASSIGN_OR_RETURN(ListedFiles found, ListDeltaLog(store, uri.path));
  if (!found.files.empty()) return found;
  ASSIGN_OR_RETURN(found, ListBelow(store, uri.path, ""));
  if (found.files.empty() && uri.is_glob()) {
    const size_t slash = uri.path.rfind('/', uri.path.find_first_of("*?["));
    ASSIGN_OR_RETURN(found,
                     ListBelow(store, uri.path.substr(0, slash), uri.path.substr(slash + 1)));
  }
  if (!found.files.empty()) return found;
  return absl::NotFoundError(uri.is_glob() ? "no object matches"
                                           : "no such object, and no data below such a prefix");
}

}  // namespace

absl::StatusOr<ObjectListing> ListObjects(const std::shared_ptr<arrow::fs::FileSystem>& store,
                                          const ObjectUri& uri) {
  const absl::StatusOr<ListedFiles> found = FindObjects(*store, uri);
  RETURN_IF_ERROR(Within(uri.ToString(), found.status()));
  if (!found->is_delta_log) {
    absl::Status listed;
    RETURN_IF_ERROR(
        Within(uri.ToString(), CheckNoTableLogAbove(found->root, FolderLister(*store, listed))));
    RETURN_IF_ERROR(Within(uri.ToString(), listed));
  }
  ObjectListing listing;
  for (const FileInfo& file : found->files) {
    const std::string_view relative = absl::StripPrefix(file.path(), found->root);
    const size_t slash = relative.rfind('/');
    listing.parts.push_back(
        {.name = ObjectUri{.store = uri.store, .path = file.path()}.ToString(),
         .folder = std::string(slash == std::string_view::npos ? "" : relative.substr(0, slash)),
         .file_system = store,
         .path = file.path(),
         .is_object = true});
    listing.bytes += file.size();
  }
  return listing;
}

absl::Status CheckObjectOutsideTables(arrow::fs::FileSystem& store, const ObjectUri& uri) {
  absl::Status listed;
  RETURN_IF_ERROR(CheckOutputOutsideTables(uri.path, uri.ToString(), FolderLister(store, listed)));
  return Within("cannot write " + uri.ToString(), listed);
}

bool WouldList(const ObjectUri& uri, const ObjectUri& object) {
  return uri.Contains(object) || (uri.store == object.store && Matches(uri.path, object.path));
}

}  // namespace ballast::io
