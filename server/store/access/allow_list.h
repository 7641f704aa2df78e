#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

#include "core/io/object_store/object_uri.h"

namespace ballast::server {

// Returns the path that an absolute path or a file URI names, and InvalidArgument for anything
// else.
absl::StatusOr<std::filesystem::path> PathOfUri(std::string_view uri);

// Lists the files and objects that callers may name, and what they may do with them. If several
// entries contain a path, the longest one decides, and among equally long ones the most permissive.
// The const methods are thread-safe.
class AllowList {
 public:
  // In an entry, this stands for the caller's name.
  static constexpr std::string_view kCaller = "{caller}";

  // Each entry is a file, or a folder with everything below it. It may be relative, and must exist
  // up to any kCaller. An entry may also be the URI of an object or a prefix, and a bare scheme
  // allows its whole store. Every entry may be read.
  static absl::StatusOr<AllowList> Create(const std::vector<std::string>& writable,
                                          const std::vector<std::string>& read_only = {},
                                          const std::vector<std::string>& replaceable = {});

  // Keeps a file or folder out of reach, whatever is allowed. A link is followed at each check.
  void Forbid(const std::filesystem::path& path);

  bool names_callers() const;
  // Returns the list with kCaller replaced by the caller's name. Until then such an entry allows
  // nothing. It still allows nothing if the name could not be that of a single folder.
  AllowList For(std::string_view caller) const;

  // These two return the path with `..` and symbolic links resolved, which is the one to open.
  // Outside the list they return PermissionDenied, whether or not a file is there. To be read, a
  // file or folder must exist.

  // A file or folder that exists.
  absl::StatusOr<std::filesystem::path> ForReading(const std::filesystem::path& path) const;
  // To be written, a file must be in a folder that exists.
  absl::StatusOr<std::filesystem::path> ForWriting(const std::filesystem::path& path) const;
  // A folder is replaced by renaming, so its parent must be writable too, and no entry within it
  // may allow less than it does.
  absl::StatusOr<std::filesystem::path> ForWritingFolder(const std::filesystem::path& path) const;

  // These two check an object, a prefix or a glob to read, and an object to write. They do not
  // contact the store.
  absl::StatusOr<io::ObjectUri> ForObjects(std::string_view uri) const;
  absl::StatusOr<io::ObjectUri> ForWritingObject(std::string_view uri) const;
  // No entry within a prefix to write may allow less than it does.
  absl::StatusOr<io::ObjectUri> ForWritingPrefix(std::string_view uri) const;

  // These return whether an output may replace what someone else wrote. They take what the methods
  // above return.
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
  // These return the entry that decides, or null.
  const Entry<std::filesystem::path>* Find(const std::filesystem::path& resolved) const;
  const Entry<io::ObjectUri>* Find(const io::ObjectUri& objects) const;
  absl::StatusOr<std::filesystem::path> ResolveForWriting(const std::filesystem::path& path) const;
  absl::Status Check(const std::filesystem::path& resolved, const std::filesystem::path& named,
                     Right needed) const;

  std::vector<Entry<std::filesystem::path>> roots_;  // Resolved.
  std::vector<std::filesystem::path> forbidden_;
  std::vector<Entry<io::ObjectUri>> prefixes_;
};

}  // namespace ballast::server
