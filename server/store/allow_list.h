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

// The files and objects that callers may name, and what they may do there. Where several entries
// hold a place, the longest decides, and of equal ones the most generous. Its const members are
// thread-safe.
class AllowList {
 public:
  // In an entry, this stands for the caller's name.
  static constexpr std::string_view kCaller = "{caller}";

  // Each entry is a file or folder, with all that is below it. It may be relative, and must exist
  // up to any kCaller. The URI of an object or a prefix does the same, and a bare scheme allows its
  // whole store. All may be read.
  static absl::StatusOr<AllowList> Create(const std::vector<std::string>& writable,
                                          const std::vector<std::string>& read_only = {},
                                          const std::vector<std::string>& replaceable = {});

  // Keeps a file or folder out of reach, whatever is allowed. A link is followed at each check.
  void Forbid(const std::filesystem::path& path);

  bool names_callers() const;
  // The list of one caller, without which an entry with kCaller allows nothing. Nor does it for a
  // name that could not be that of one folder.
  AllowList For(std::string_view caller) const;

  // Both return the path with `..` and symbolic links resolved, which is the one to open. Outside
  // the list the error is PermissionDenied, whether or not a file is there.

  // A file or folder that exists.
  absl::StatusOr<std::filesystem::path> ForReading(const std::filesystem::path& path) const;
  // A file to create or replace, in a folder that exists.
  absl::StatusOr<std::filesystem::path> ForWriting(const std::filesystem::path& path) const;

  // An object, a prefix or a glob to read. No store is asked.
  absl::StatusOr<io::ObjectUri> ForObjects(std::string_view uri) const;
  absl::StatusOr<io::ObjectUri> ForWritingObject(std::string_view uri) const;

  // Whether an output may replace what someone else wrote. They take what the above return.
  bool MayReplaceAny(const std::filesystem::path& resolved) const;
  bool MayReplaceAny(const io::ObjectUri& object) const;

 private:
  enum class Right { kRead, kWrite, kReplace };  // Each includes those before it.

  template <typename Place>
  struct Entry {
    Place place;
    Right right = Right::kRead;
    bool names_caller = false;
  };

  AllowList() = default;

  absl::Status Add(const std::string& root, Right right);
  // The entry that decides, or null.
  const Entry<std::filesystem::path>* Find(const std::filesystem::path& resolved) const;
  const Entry<io::ObjectUri>* Find(const io::ObjectUri& objects) const;
  absl::Status Check(const std::filesystem::path& resolved, const std::filesystem::path& named,
                     Right needed) const;

  std::vector<Entry<std::filesystem::path>> roots_;  // Resolved.
  std::vector<std::filesystem::path> forbidden_;
  std::vector<Entry<io::ObjectUri>> prefixes_;
};

}  // namespace ballast::server
