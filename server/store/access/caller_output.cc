#include "server/store/access/caller_output.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <system_error>

#include "absl/strings/str_cat.h"

#include "base/atomic_folder.h"
#include "base/status_macros.h"
#include "base/table_logs.h"
#include "core/io/arrow_status.h"
#include "core/io/object_store/clients.h"
#include "core/io/object_store/listing.h"
#include "core/io/object_store/object_file.h"
#include "core/io/object_store/object_folder.h"
#include "core/io/object_store/object_output.h"

namespace ballast::server {
namespace {

namespace fs = std::filesystem;
using FoundOrAbsent = absl::StatusOr<std::optional<OutputOwners::Found>>;

absl::Status CannotWrite(const fs::path& path, std::string_view reason) {
  return absl::FailedPreconditionError(absl::StrCat("cannot write ", path.string(), ": ", reason));
}

// The file at `resolved`, which `name` leads to from the open `folder`.
OutputOwners::Location FileLocation(const fs::path& resolved, int folder, const fs::path& name) {
  const auto stat_now = [=]() -> FoundOrAbsent {
    struct stat file = {};
    if (fstatat(folder, name.c_str(), &file, AT_SYMLINK_NOFOLLOW) == 0) {
      return OutputOwners::Found{file.st_size, absl::StrCat(file.st_ino, " ", file.st_mtim.tv_sec,
                                                            " ", file.st_mtim.tv_nsec)};
    }
    if (errno == ENOENT || errno == ENOTDIR) return std::nullopt;
    return CannotWrite(resolved, std::generic_category().message(errno));
  };
  return {resolved, stat_now};
}

absl::Status CannotCheck(const io::ObjectUri& uri, const absl::Status& status) {
  return io::Within(absl::StrCat("cannot write ", uri.ToString(),
                                 ", because the daemon cannot check what is there"),
                    status);
}

OutputOwners::Location ObjectLocation(const std::shared_ptr<arrow::fs::FileSystem>& store,
                                      const io::ObjectUri& uri) {
  const auto stat_now = [=]() -> FoundOrAbsent {
    const absl::StatusOr<io::ObjectFile> object = io::ObjectFile::Open(*store, uri.path);
    if (object.ok()) return OutputOwners::Found{object->size(), object->version()};
    if (absl::IsNotFound(object.status())) return std::nullopt;
    return CannotCheck(uri, object.status());
  };
  return {uri.ToString(), stat_now};
}

OutputOwners::Location PrefixLocation(const std::shared_ptr<arrow::fs::FileSystem>& store,
                                      const io::ObjectUri& uri) {
  const auto stat_now = [=]() -> FoundOrAbsent {
    const auto marker = io::FindSuccessMarker(*store, uri);
    RETURN_IF_ERROR(CannotCheck(uri, marker.status()));
    if (!*marker) return std::nullopt;
    return OutputOwners::Found{(*marker)->size(), (*marker)->version()};
  };
  return {uri.ToString() + '/', stat_now};
}

}  // namespace

absl::StatusOr<std::unique_ptr<CallerOutput>> CallerOutput::Create(
    std::string_view uri, std::string caller, AllowList allowed, OutputOwners& owners, Kind kind) {
  std::unique_ptr<CallerOutput> output(
      new CallerOutput(std::move(caller), std::move(allowed), owners, kind));
  if (io::ObjectUri::HasScheme(uri)) {
    const bool is_folder = output->is_folder();
    ASSIGN_OR_RETURN(const io::ObjectUri object, is_folder
                                                     ? output->allowed_.ForWritingPrefix(uri)
                                                     : output->allowed_.ForWritingObject(uri));
    RETURN_IF_ERROR(is_folder ? io::CheckNamesAFolder(object) : io::CheckNamesAnObject(object));
    output->name_ = object.ToString() + (is_folder ? "/" : "");
    output->object_ = object;
  } else {
    ASSIGN_OR_RETURN(output->name_, PathOfUri(uri));
    RETURN_IF_ERROR(output->Resolve().status());
  }
  return output;
}

absl::StatusOr<fs::path> CallerOutput::Resolve() const {
  return is_folder() ? allowed_.ForWritingFolder(name_) : allowed_.ForWriting(name_);
}

OutputOwners::Location CallerOutput::LocalLocation(const fs::path& resolved, int folder,
                                                   const fs::path& name) const {
  if (!is_folder()) return FileLocation(resolved, folder, name);
  return FileLocation(resolved / "", folder, name / kSuccessMarker);
}

absl::Status CallerOutput::CheckReplaceable() const {
  if (object_) return absl::OkStatus();
  ASSIGN_OR_RETURN(const fs::path resolved, Resolve());
  RETURN_IF_ERROR(CheckLocalOutputOutsideTables(name_, name_));
  if (allowed_.MayReplaceAny(resolved)) return absl::OkStatus();
  return owners_.Check(caller_, LocalLocation(resolved, AT_FDCWD, resolved));
}

absl::Status CallerOutput::Open() {
  RETURN_IF_ERROR(object_ ? OpenObject(*object_) : OpenFile());
  return location_ ? owners_.Check(caller_, *location_) : absl::OkStatus();
}

absl::Status CallerOutput::Commit() {
  if (!object_) RETURN_IF_ERROR(CheckFolder());
  if (is_folder()) {
    if (!location_) return parts_->Commit();
    const int64_t marker_bytes = object_ ? io::ObjectMarkerBytes() : std::ssize(kSuccessText);
    return owners_.Publish(caller_, *location_, marker_bytes,
                           [&](bool /*is_empty*/) { return parts_->Commit(); });
  }
  if (!location_) return stream_->Commit();
  ASSIGN_OR_RETURN(const int64_t size, io::FromArrow(stream_->Tell()));
  return owners_.Publish(caller_, *location_, size, [&](bool is_empty) {
    if (is_empty && file_ != nullptr) file_->ReplaceNothing();
    return stream_->Commit();
  });
}

absl::Status CallerOutput::OpenFile() {
  // Links may have changed while the job was queued.
  ASSIGN_OR_RETURN(resolved_, Resolve());
  folder_ = FileDescriptor(open(resolved_.parent_path().c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!folder_.valid()) return CannotWrite(name_, std::generic_category().message(errno));
  RETURN_IF_ERROR(CheckFolder());
  if (is_folder()) {
    ASSIGN_OR_RETURN(parts_, AtomicFolder::CreateIn(folder_.get(), resolved_.filename(), name_));
  } else {
    ASSIGN_OR_RETURN(std::unique_ptr<AtomicFile> file,
                     AtomicFile::CreateIn(folder_.get(), resolved_));
    file_ = file.get();
    stream_ = io::OutputFile::Of(std::move(file));
  }
  if (!allowed_.MayReplaceAny(resolved_)) {
    location_ = LocalLocation(resolved_, folder_.get(), resolved_.filename());
  }
  return absl::OkStatus();
}

absl::Status CallerOutput::OpenObject(const io::ObjectUri& object) {
  ASSIGN_OR_RETURN(const auto store, io::StoreClients::For(object));
  RETURN_IF_ERROR(io::CheckObjectOutsideTables(*store, object));
  if (is_folder()) {
    ASSIGN_OR_RETURN(parts_, io::CreateObjectFolder(store, object));
  } else {
    ASSIGN_OR_RETURN(stream_, io::CreateObject(store, object));
  }
  if (!allowed_.MayReplaceAny(object)) {
    location_ = is_folder() ? PrefixLocation(store, object) : ObjectLocation(store, object);
  }
  return absl::OkStatus();
}

absl::Status CallerOutput::CheckFolder() const {
  std::error_code error;
  const fs::path now = fs::read_symlink(absl::StrCat("/proc/self/fd/", folder_.get()), error);
  if (now == resolved_.parent_path()) return absl::OkStatus();
  return CannotWrite(name_, "its folder was moved, removed or replaced while the job ran");
}

}  // namespace ballast::server
