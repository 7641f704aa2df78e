#include "client/cli/location.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "absl/strings/ascii.h"

#include "base/parts_folder.h"
#include "base/text.h"

namespace ballast::cli {
namespace {

namespace fs = std::filesystem;

std::optional<std::string> IfSendable(const fs::path& path, const std::error_code& error) {
  if (error || !IsUtf8(path.native())) return std::nullopt;
  return path;
}

}  // namespace

bool IsUri(const std::string& name) {
  const size_t end = name.find("://");
  return end != std::string::npos && end > 0 &&
         std::all_of(name.begin(), name.begin() + end, absl::ascii_isalnum);
}

bool IsStandardOutput(const std::string& name) {
  if (name == kStandardStream) return true;
  struct stat named = {};
  struct stat output = {};
  return name != "/dev/null" && stat(name.c_str(), &named) == 0 &&
         fstat(STDOUT_FILENO, &output) == 0 && named.st_dev == output.st_dev &&
         named.st_ino == output.st_ino;
}

std::optional<std::string> SharedInputPath(const std::string& name) {
  std::error_code error;
  if (name == kStandardStream || fs::is_other(name, error)) return std::nullopt;
  // This also resolves /dev/stdin and /dev/fd/N, which would name other files in another process.
  const fs::path path = fs::canonical(name, error);
  return IfSendable(path, error);
}

std::optional<std::string> SharedOutputPath(const std::string& name) {
  std::error_code error;
  // A link is left to this process: it may be /dev/fd/N, and its target's name is not the one that
  // settles the format.
  const fs::file_status status = fs::symlink_status(name, error);
  const bool is_special = fs::exists(status) && !fs::is_regular_file(status) && !NamesFolder(name);
  if (IsStandardOutput(name) || is_special) return std::nullopt;
  const fs::path path = fs::absolute(name, error);
  return IfSendable(path, error);
}

}  // namespace ballast::cli
