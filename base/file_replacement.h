// The steps that AtomicFile and AtomicFolder share to put something new in the place of what is at
// a path. In each, `name` stands for the path in messages.

#pragma once

#include <cerrno>
#include <filesystem>
#include <string>

#include "absl/status/status.h"

namespace ballast {

// Explains an errno. A full disk is ResourceExhausted.
absl::Status WriteError(const std::filesystem::path& name, int error = errno);

// A path that leads to an open file or folder, wherever that has been moved.
std::filesystem::path ProcPath(int descriptor);

// Returns FailedPrecondition if something read-only is at the path.
absl::Status CheckWritable(const std::filesystem::path& path, const std::filesystem::path& name);

// Gives an open file or folder the group, the mode and the access control list of what is at the
// path, if anything is, and its owner too if this process may give files away.
absl::Status InheritAccess(int descriptor, const std::filesystem::path& path,
                           const std::filesystem::path& name);

// Makes a rename durable, on the file systems that allow it.
void SyncFolder(const std::filesystem::path& folder);

}  // namespace ballast
