#include "server/store/access/allow_list.h"

#include <algorithm>
#include <functional>
#include <system_error>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "arrow/util/uri.h"

#include "base/atomic_file.h"
#include "base/status_macros.h"

namespace ballast::server {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kFileScheme = "file:";

absl::StatusOr<std::string> PathOfFileUri(std::string_view uri) {
  std::string_view rest = uri.substr(kFileScheme.size());
  if (absl::ConsumePrefix(&rest, "//")) absl::ConsumePrefix(&rest, "localhost");
  if (rest.starts_with('/')) return arrow::util::UriUnescape(rest);
  return absl::InvalidArgumentError(
      "a file URI names an absolute path and no host, as in file:///data/table.csv");
}

// The longest start of `path` that exists, resolved.
fs::path ExistingStart(const fs::path& path) {
  for (fs::path start = FollowLinks(path); start.has_relative_path(); start = start.parent_path()) {
    std::error_code error;
    fs::path resolved = fs::canonical(start, error);
    if (!error) return resolved;
  }
  return "/";
}

absl::Status Unreachable(std::string_view verb, const fs::path& path, std::error_code error) {
  const std::string what = absl::StrCat("cannot ", verb, " ", path.string(), ": ");
  if (error == std::errc::no_such_file_or_directory) {
    return absl::NotFoundError(what + "no such file or folder");
  }
  return absl::FailedPreconditionError(what + error.message());
}

bool IsWithin(const fs::path& path, const fs::path& root) {
  return std::ranges::mismatch(root, path).in1 == root.end();
}

absl::Status Outside(std::string_view name) {
  return absl::PermissionDeniedError(
      absl::StrCat("the daemon may not open ", name, ": it lies outside what --allow lists"));
}

absl::Status ReadOnly(std::string_view name) {
  return absl::PermissionDeniedError(absl::StrCat(
      "the daemon may not write ", name,
      ": --allow-read lists it for reading only. Name another place, or download the result"));
}

absl::Status HoldsStricterEntry(std::string_view name) {
  return absl::PermissionDeniedError(absl::StrCat(
      "the daemon may not write the folder ", name,
      ": it holds a place for which the daemon has fewer rights. Give the output a new name"));
}

// Of the entries whose place `holds`, the best by `length` and then by right. Null if none does.
template <typename Entry>
const Entry* Longest(const std::vector<Entry>& entries, const auto& holds, const auto& length) {
  const auto rank = [&](const Entry& entry) { return std::pair(length(entry.place), entry.right); };
  const Entry* best = nullptr;
  for (const Entry& entry : entries) {
    if (entry.names_caller || !holds(entry.place)) continue;
    if (best == nullptr || rank(entry) > rank(*best)) best = &entry;
  }
  return best;
}

}  // namespace

absl::StatusOr<fs::path> PathOfUri(std::string_view uri) {
  std::string path(uri);
  if (absl::StartsWithIgnoreCase(uri, kFileScheme)) {
    ASSIGN_OR_RETURN(path, PathOfFileUri(uri));
  }
  if (absl::StrContains(path, '\0')) {
    return absl::InvalidArgumentError("a path may not hold a zero byte");
  }
  if (path.starts_with('/')) return path;
  // The rest of a URI may hold a secret, so only its scheme is repeated.
  if (const size_t end = uri.find("://"); end != std::string_view::npos) {
    return absl::InvalidArgumentError(
        absl::StrCat("the daemon cannot open ", uri.substr(0, end),
                     ":// URIs: name a local path or a file://, s3://, gs:// or abfs:// URI, or "
                     "upload the data"));
  }
  return absl::InvalidArgumentError(
      absl::StrCat("'", uri, "' is neither an absolute path nor a file:// URI"));
}

absl::StatusOr<AllowList> AllowList::Create(const std::vector<std::string>& writable,
                                            const std::vector<std::string>& read_only,
                                            const std::vector<std::string>& replaceable) {
  AllowList list;
  for (const std::string& root : writable) RETURN_IF_ERROR(list.Add(root, Right::kWrite));
  for (const std::string& root : read_only) RETURN_IF_ERROR(list.Add(root, Right::kRead));
  for (const std::string& root : replaceable) RETURN_IF_ERROR(list.Add(root, Right::kReplace));
  return list;
}

absl::Status AllowList::Add(const std::string& root, Right right) {
  const bool names_caller = absl::StrContains(root, kCaller);
  if (io::ObjectUri::HasScheme(root)) {
    ASSIGN_OR_RETURN(const io::ObjectUri prefix, io::ObjectUri::Parse(root));
    prefixes_.push_back({prefix, right, names_caller});
    if (!prefix.is_glob()) return absl::OkStatus();
    return absl::InvalidArgumentError(absl::StrCat("--allow takes a prefix, not the glob ", root));
  }
  fs::path path = root;
  if (absl::StartsWithIgnoreCase(root, kFileScheme) || absl::StrContains(root, "://")) {
    ASSIGN_OR_RETURN(path, PathOfUri(root));
  }
  // A caller's own part is not resolved, so a link in its place leads to nothing that is allowed.
  fs::path shared = names_caller ? "." : "";
  fs::path own;
  for (const fs::path& name : path) {
    if (name.empty()) continue;
    (own.empty() && !absl::StrContains(name.native(), kCaller) ? shared : own) /= name;
  }
  std::error_code error;
  const fs::path resolved = fs::canonical(shared, error);
  if (error) return Unreachable("allow", shared, error);
  roots_.push_back({own.empty() ? resolved : resolved / own, right, names_caller});
  return absl::OkStatus();
}

bool AllowList::names_callers() const {
  const auto names_caller = [](const auto& entry) { return entry.names_caller; };
  return std::ranges::any_of(roots_, names_caller) || std::ranges::any_of(prefixes_, names_caller);
}

AllowList AllowList::For(std::string_view caller) const {
  AllowList list = *this;
  if (caller.empty() || caller.starts_with('.') ||
      caller.find_first_of("/\\*?[") != std::string_view::npos) {
    return list;
  }
  for (Entry<fs::path>& root : list.roots_) {
    if (!std::exchange(root.names_caller, false)) continue;
    root.place = absl::StrReplaceAll(root.place.native(), {{kCaller, caller}});
  }
  for (Entry<io::ObjectUri>& prefix : list.prefixes_) {
    if (!std::exchange(prefix.names_caller, false)) continue;
    prefix.place.path = absl::StrReplaceAll(prefix.place.path, {{kCaller, caller}});
  }
  return list;
}

void AllowList::Forbid(const fs::path& path) {
  if (!path.empty()) forbidden_.push_back(path);
}

absl::StatusOr<fs::path> AllowList::ForReading(const fs::path& path) const {
  std::error_code error;
  fs::path resolved = fs::canonical(path, error);
  RETURN_IF_ERROR(Check(error ? ExistingStart(path) : resolved, path, Right::kRead));
  if (error) return Unreachable("read", path, error);
  return resolved;
}

absl::StatusOr<fs::path> AllowList::ResolveForWriting(const fs::path& path) const {
  const fs::path target = FollowLinks(path);
  std::error_code error;
  fs::path resolved = fs::canonical(target, error);
  if (error == std::errc::no_such_file_or_directory) {
    resolved = fs::canonical(target.parent_path(), error) / target.filename();
  }
  RETURN_IF_ERROR(Check(error ? ExistingStart(path) : resolved, path, Right::kWrite));
  if (error) return Unreachable("write in", target.parent_path(), error);
  return resolved;
}

absl::StatusOr<fs::path> AllowList::ForWritingFolder(const fs::path& path) const {
  ASSIGN_OR_RETURN(fs::path resolved,
                   ResolveForWriting(path.has_filename() ? path : path.parent_path()));
  const Entry<fs::path>* parent = Find(resolved.parent_path());
  if (parent == nullptr || parent->right == Right::kRead || !resolved.has_filename()) {
    return absl::PermissionDeniedError(
        absl::StrCat("the daemon may not replace the folder ", path.string(),
                     ", but only write within it. Name a new folder there"));
  }
  for (const Entry<fs::path>& root : roots_) {
    if (root.names_caller || !IsWithin(root.place, resolved)) continue;
    if (Find(root.place)->right < Find(resolved)->right) return HoldsStricterEntry(path.native());
  }
  return resolved;
}

absl::StatusOr<fs::path> AllowList::ForWriting(const fs::path& path) const {
  ASSIGN_OR_RETURN(fs::path resolved, ResolveForWriting(path));
  // A pipe or a device could keep a worker waiting for ever, beyond the reach of a cancel.
  std::error_code error;
  const fs::file_status status = fs::status(resolved, error);
  if (!fs::exists(status) || fs::is_regular_file(status)) return resolved;
  return absl::InvalidArgumentError(absl::StrCat(
      "cannot write ", path.string(), ": it is ",
      fs::is_directory(status) ? "a folder. Name a file"
                               : "a pipe or a device. Name a file, or download the result"));
}

absl::StatusOr<io::ObjectUri> AllowList::ForObjects(std::string_view uri) const {
  ASSIGN_OR_RETURN(io::ObjectUri objects, io::ObjectUri::Parse(uri));
  const Entry<io::ObjectUri>* prefix = Find(objects);
  if (prefix == nullptr) return Outside(objects.ToString());
  // "team/" does not allow an object that is called "team".
  objects.is_prefix |= prefix->place.is_prefix && prefix->place.path == objects.path;
  return objects;
}

absl::StatusOr<io::ObjectUri> AllowList::ForWritingObject(std::string_view uri) const {
  ASSIGN_OR_RETURN(io::ObjectUri object, ForObjects(uri));
  if (Find(object)->right == Right::kRead) return ReadOnly(object.ToString());
  return object;
}

absl::StatusOr<io::ObjectUri> AllowList::ForWritingPrefix(std::string_view uri) const {
  ASSIGN_OR_RETURN(io::ObjectUri folder, ForWritingObject(uri));
  for (const Entry<io::ObjectUri>& prefix : prefixes_) {
    if (prefix.names_caller || !folder.Contains(prefix.place)) continue;
    if (Find(prefix.place)->right < Find(folder)->right)
      return HoldsStricterEntry(folder.ToString());
  }
  return folder;
}

bool AllowList::MayReplaceAny(const fs::path& resolved) const {
  return Find(resolved)->right == Right::kReplace;
}

bool AllowList::MayReplaceAny(const io::ObjectUri& object) const {
  return Find(object)->right == Right::kReplace;
}

const AllowList::Entry<fs::path>* AllowList::Find(const fs::path& resolved) const {
  return Longest(roots_, std::bind_front(IsWithin, resolved),
                 [](const fs::path& root) { return root.native().size(); });
}

const AllowList::Entry<io::ObjectUri>* AllowList::Find(const io::ObjectUri& objects) const {
  return Longest(
      prefixes_, [&](const io::ObjectUri& prefix) { return prefix.Contains(objects); },
      [](const io::ObjectUri& prefix) { return prefix.path.size(); });
}

absl::Status AllowList::Check(const fs::path& resolved, const fs::path& named, Right needed) const {
  const Entry<fs::path>* root = Find(resolved);
  if (root == nullptr) return Outside(named.native());
  if (root->right < needed) return ReadOnly(named.native());
  for (const fs::path& path : forbidden_) {
    std::error_code error;
    const fs::path target = fs::weakly_canonical(fs::absolute(path, error), error);
    if (error || !IsWithin(resolved, target)) continue;
    return absl::PermissionDeniedError(
        absl::StrCat("the daemon may not open ", named.native(),
                     ": its own state and secrets are never allowed"));
  }
  return absl::OkStatus();
}

}  // namespace ballast::server
