#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"

#include "base/atomic_file.h"
#include "base/file_descriptor.h"
#include "base/parts_folder.h"
#include "core/io/files/output_file.h"
#include "core/io/object_store/object_uri.h"
#include "server/store/access/allow_list.h"
#include "server/store/access/output_owners.h"

namespace ballast::server {

// A file, an object or a folder of parts that the daemon writes for a caller, within what the
// caller is allowed. A local path is resolved once, by Open, and all else goes through the opened
// folder, so no later change of a link can lead it elsewhere. Not thread-safe.
class CallerOutput {
 public:
  enum class Kind { kFile, kFolder };

  // Checks that the caller may write to the URI, without contacting an object store. `owners` must
  // outlive the result.
  static absl::StatusOr<std::unique_ptr<CallerOutput>> Create(std::string_view uri,
                                                              std::string caller, AllowList allowed,
                                                              OutputOwners& owners,
                                                              Kind kind = Kind::kFile);

  bool is_folder() const { return kind_ == Kind::kFolder; }
  // Returns the path as the caller named it, or an object's URI.
  const std::string& name() const { return name_; }
  // Returns PermissionDenied if a local file is there that the caller may not replace. Open and
  // Commit make the same check, and for objects too.
  absl::Status CheckReplaceable() const;

  // Creates the output, which nobody can see until it is committed.
  absl::Status Open();
  // A file has the first, and a folder the second.
  io::OutputFile& stream() { return *stream_; }
  PartsWriter& parts() { return *parts_; }
  // Makes the output visible. Returns FailedPrecondition if its folder has moved since Open.
  absl::Status Commit();

 private:
  CallerOutput(std::string caller, AllowList allowed, OutputOwners& owners, Kind kind)
      : caller_(std::move(caller)), allowed_(std::move(allowed)), owners_(owners), kind_(kind) {}

  absl::StatusOr<std::filesystem::path> Resolve() const;
  // The output at `resolved`, which `name` leads to from the open `folder`. A folder of parts is
  // known by its marker.
  OutputOwners::Location LocalLocation(const std::filesystem::path& resolved, int folder,
                                       const std::filesystem::path& name) const;
  absl::Status OpenFile();
  absl::Status OpenObject(const io::ObjectUri& object);
  absl::Status CheckFolder() const;

  const std::string caller_;
  const AllowList allowed_;
  OutputOwners& owners_;
  const Kind kind_;
  std::string name_;
  std::optional<io::ObjectUri> object_;
  // Open sets the rest.
  std::filesystem::path resolved_;
  FileDescriptor folder_;  // The one that holds the output.
  std::optional<OutputOwners::Location>
      location_;  // Unset if the caller may replace anything there.
  std::unique_ptr<io::OutputFile> stream_;
  AtomicFile* file_ = nullptr;  // That of stream_, unless it is an object's.
  std::unique_ptr<PartsWriter> parts_;
};

}  // namespace ballast::server
