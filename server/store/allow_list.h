#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

#include "core/io/store/object_uri.h"

namespace ballast::server {

// The path that an absolute path or a file URI names. InvalidArgument for anything else.
absl::StatusOr<std::filesystem::path> PathOfUri(std::string_view uri);

// The files and objects that callers may name. Its const members are thread-safe.
class AllowList {
 public:
  // Allows each file or folder, with all that is below it. They must exist, and may be relative.
  // The URI of an object or a prefix does the same, and a bare scheme allows its whole store.
  static absl::StatusOr<AllowList> Create(const std::vector<std::string>& roots);

  // Keeps a file or folder out of reach, whatever is allowed. A link is followed at each check.
  void Forbid(const std::filesystem::path& path);

  // Both return the path with `..` and symbolic links resolved, which is the one to open. Outside
  // the list the error is PermissionDenied, whether or not a file is there.

  // A file or folder that exists.
  absl::StatusOr<std::filesystem::path> ForReading(const std::filesystem::path& path) const;
  // A file to create or replace, in a folder that exists.
  absl::StatusOr<std::filesystem::path> ForWriting(const std::filesystem::path& path) const;

  // An object, a prefix or a glob, for reading or writing. No store is asked.
  absl::StatusOr<io::ObjectUri> ForObjects(std::string_view uri) const;

 private:
  AllowList() = default;

  absl::Status Check(const std::filesystem::path& resolved,
                     const std::filesystem::path& named) const;

  std::vector<std::filesystem::path> roots_;  // Resolved.
  std::vector<std::filesystem::path> forbidden_;
  std::vector<io::ObjectUri> prefixes_;
};

}  // namespace ballast::server
