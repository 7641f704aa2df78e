#include "base/file_replacement.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>

#include "absl/strings/str_cat.h"

#include "base/file_descriptor.h"
#include "base/status_macros.h"

namespace ballast {
namespace {

namespace fs = std::filesystem;

constexpr mode_t kPermissionBits = 0777;
constexpr mode_t kWriteBits = 0222;
constexpr int kGroupShift = 3;  // From the bits of others to those of the group.
constexpr char kAclAttribute[] = "system.posix_acl_access";

// The access control list of a file, or "" if it has none.
std::string AclOf(const fs::path& path) {
  std::string acl(XATTR_SIZE_MAX, '\0');
  acl.resize(std::max<ssize_t>(lgetxattr(path.c_str(), kAclAttribute, acl.data(), acl.size()), 0));
  return acl;
}

}  // namespace

absl::Status WriteError(const fs::path& name, int error) {
  const std::string what = absl::StrCat("cannot write ", name.string(), ": ");
  if (error == ENOENT) return absl::NotFoundError(absl::StrCat(what, "its folder does not exist"));
  const std::string message = what + std::generic_category().message(error);
  if (error == ENOSPC || error == EDQUOT || error == EFBIG || error == EMFILE) {
    return absl::ResourceExhaustedError(message);
  }
  return error == EIO ? absl::InternalError(message) : absl::FailedPreconditionError(message);
}

fs::path ProcPath(int descriptor) { return absl::StrCat("/proc/self/fd/", descriptor); }

absl::Status CheckWritable(const fs::path& path, const fs::path& name) {
  struct stat old = {};
  if (lstat(path.c_str(), &old) != 0) return absl::OkStatus();
  // A rename needs only the right to write the folder, and root may write anything.
  if ((old.st_mode & kWriteBits) != 0 && faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) == 0) {
    return absl::OkStatus();
  }
  return absl::FailedPreconditionError(
      absl::StrCat("cannot write ", name.string(),
                   ": it is read-only; make it writable, or give the output a new name"));
}

absl::Status InheritAccess(int descriptor, const fs::path& path, const fs::path& name) {
  struct stat old = {};
  if (lstat(path.c_str(), &old) != 0 || S_ISLNK(old.st_mode)) return absl::OkStatus();
  RETURN_IF_ERROR(CheckWritable(path, name));
  // Only root can keep another user's ownership, and only a member can keep a group.
  const bool keeps_group = fchown(descriptor, old.st_uid, old.st_gid) == 0 ||
                           fchown(descriptor, static_cast<uid_t>(-1), old.st_gid) == 0;
  const std::string acl = AclOf(path);
  const bool group_matters = !acl.empty() || (old.st_mode & S_IRWXG) != (old.st_mode & S_IRWXO)
                                                                            << kGroupShift;
  struct stat own = {};
  if (fstat(descriptor, &own) != 0) return WriteError(name);
  if (!keeps_group && own.st_gid != old.st_gid && group_matters) {
    return absl::FailedPreconditionError(
        absl::StrCat("cannot write ", name.string(), ": a new file could not keep its group ",
                     old.st_gid, "; remove it first, or give the output a new name"));
  }
  if (acl.empty()) {
    fremovexattr(descriptor, kAclAttribute);  // The folder may have handed one down.
  } else if (fsetxattr(descriptor, kAclAttribute, acl.data(), acl.size(), 0) != 0) {
    return WriteError(name);
  }
  fchmod(descriptor, old.st_mode & (kPermissionBits | (S_ISDIR(old.st_mode) ? S_ISGID : 0)));
  return absl::OkStatus();
}

void SyncFolder(const fs::path& folder) {
  const FileDescriptor opened(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (opened.valid()) fsync(opened.get());
}

}  // namespace ballast
