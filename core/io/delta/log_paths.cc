#include "core/io/delta/log_paths.h"

#include <algorithm>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "arrow/util/uri.h"

namespace ballast::io::delta {

std::string DecodePath(std::string_view uri) {
  // Writers spell one path as file:/a, file:///a and /a. A file on another host stays a URI.
  if (uri.starts_with("file:///") || (uri.starts_with("file:/") && !uri.starts_with("file://"))) {
    uri.remove_prefix(uri.find('/'));
    absl::ConsumePrefix(&uri, "//");
  }
  std::string path = arrow::util::UriUnescape(uri);
  return HasScheme(path) ? path : std::filesystem::path(path).lexically_normal().native();
}

bool HasScheme(std::string_view path) {
  const auto end = std::ranges::find_if_not(path, absl::ascii_isalnum);
  return end != path.begin() && path.substr(end - path.begin()).starts_with(":/");
}

bool IsAbsolute(std::string_view path) { return path.starts_with('/') || HasScheme(path); }

std::string_view FileName(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string_view FolderName(std::string_view path) {
  const size_t slash = path.rfind('/');
  return slash == std::string_view::npos ? "" : path.substr(0, slash);
}

std::string PathOf(const Part& part) {
  return absl::StrCat(part.folder, part.folder.empty() ? "" : "/", FileName(part.name));
}

}  // namespace ballast::io::delta
