#pragma once

#include <sys/types.h>

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

#include "base/file_descriptor.h"
#include "base/parts_folder.h"

namespace ballast {

// A local folder of parts that appears whole or not at all. The parts go to a hidden folder beside
// it, which Commit renames. Until then whatever is at the path stays as it is, and destroying the
// object leaves no trace. A killed process leaves the hidden folder, which the next AtomicFolder
// for the same path removes. A replaced folder keeps its access rights, as with AtomicFile.
class AtomicFolder final : public PartsWriter {
 public:
  // Follows links. Returns NotFound if the folder's parent does not exist, and FailedPrecondition
  // if the path holds anything that parts_folder.h does not allow to be replaced. Returns
  // InvalidArgument within a table that table_logs.h knows.
  static absl::StatusOr<std::unique_ptr<AtomicFolder>> Create(const std::filesystem::path& path);
  // For the folder called `entry` in an open `parent`, which must stay open. No link is followed.
  // `name` is only for messages.
  static absl::StatusOr<std::unique_ptr<AtomicFolder>> CreateIn(int parent,
                                                                const std::filesystem::path& entry,
                                                                std::string name);
  ~AtomicFolder() override;

  AtomicFolder(const AtomicFolder&) = delete;
  AtomicFolder& operator=(const AtomicFolder&) = delete;

  // These return ResourceExhausted if the disk is full. After a failure, Commit fails too.
  absl::Status StartPart(const std::string& path) override;
  absl::Status Append(std::string_view bytes) override;
  // Syncs the parts to disk, and checks again what is at the path.
  absl::Status Commit() override;

 private:
  AtomicFolder(std::filesystem::path path, std::string name)
      : path_(std::move(path)), name_(std::move(name)) {}

  absl::Status Open();
  // Returns whether the path holds an earlier output, as opposed to nothing or an empty folder.
  absl::StatusOr<bool> CheckReplaceable() const;
  absl::Status SyncParts() const;
  absl::Status Publish();
  // Swaps the new folder and the one at the path.
  absl::Status Exchange();

  const std::filesystem::path path_;
  const std::string name_;
  std::filesystem::path hidden_;  // What is here is removed with this object.
  FileDescriptor folder_;         // The new folder, locked to show that it is in use.
  mode_t usual_mode_ = 0;         // The new folder is private until it is complete.
  FileDescriptor part_;
  absl::Status status_;
};

}  // namespace ballast
