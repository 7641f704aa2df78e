#include "server/store/access/input_files.h"

#include <algorithm>
#include <system_error>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "arrow/buffer.h"
#include "arrow/io/interfaces.h"

#include "base/arithmetic.h"
#include "base/data_files.h"
#include "base/status_macros.h"
#include "base/table_logs.h"
#include "base/text.h"
#include "core/io/arrow_status.h"
#include "core/io/delta/live_parts.h"
#include "core/io/delta/log_paths.h"
#include "core/io/delta/snapshot.h"
#include "core/io/files/input.h"
#include "core/io/object_store/clients.h"
#include "core/io/object_store/listing.h"
#include "server/store/journal/format1_encoding.h"

namespace ballast::server {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kAssumedObjectBytes = kGiB;

absl::Status Unreadable(std::string_view name, std::string_view reason) {
  return absl::FailedPreconditionError(absl::StrCat("cannot read ", name, ": ", reason));
}

absl::Status ReadPart(const io::Part& part,
                      const std::function<absl::Status(std::string_view)>& consume) {
  ASSIGN_OR_RETURN(const io::Input input, io::Input::Open(part));
  return input.ReadPieces(consume);
}

// The rest of a URI may hold a secret, so only its scheme is repeated.
absl::Status ElsewhereError(std::string_view path) {
  const bool has_scheme = io::delta::HasScheme(path);
  return absl::InvalidArgumentError(absl::StrCat(
      has_scheme ? absl::StrCat("its URI starts with ", Quoted(path.substr(0, path.find('/'))))
                 : absl::StrCat("its path is ", Quoted(path)),
      ", but all the files of a table must be on the daemon's disks or in one kind of store"));
}

}  // namespace

std::string InputFiles::name() const {
  return io::delta::HasLog(parts_) ? io::delta::TableName(parts_) : parts_.front().name;
}

InputFiles InputFiles::Stored(const std::vector<NamedFile>& files) {
  InputFiles input;
  for (const auto& [name, file, folder] : files) {
    input.parts_.push_back(io::Part::File(file->path(), name));
    input.parts_.back().folder = folder;
    input.bytes_ += file->size();
    input.stored_.push_back(file);
  }
  return input;
}

InputFiles InputFiles::Inline(std::string bytes, std::string name) {
  InputFiles input;
  input.bytes_ = bytes.size();
  input.parts_.push_back(io::Part::Bytes(std::move(bytes), std::move(name)));
  return input;
}

absl::StatusOr<InputFiles> InputFiles::AtUri(std::string_view uri, std::string name,
                                             const AllowList& allowed) {
  InputFiles input;
  input.allowed_ = std::make_shared<const AllowList>(allowed);
  input.uri_ = uri;
  input.given_name_ = std::move(name);
  if (io::ObjectUri::HasScheme(uri)) {
    ASSIGN_OR_RETURN(input.objects_, allowed.ForObjects(uri));
    input.parts_ = {{.name = input.objects_->ToString()}};
    input.bytes_ = kAssumedObjectBytes;
  } else {
    RETURN_IF_ERROR(input.ListFiles());
  }
  return input;
}

absl::Status InputFiles::ListFiles() {
  ASSIGN_OR_RETURN(const fs::path named, PathOfUri(uri_));
  ASSIGN_OR_RETURN(const fs::path resolved, allowed_->ForReading(named));
  ASSIGN_OR_RETURN(parts_, io::ListParts(resolved));
  bytes_ = 0;
  if (io::delta::HasLog(parts_)) {
    // Only the log can tell which of the other files are needed, so until it is read they count
    // only toward the size.
    const auto others = std::ranges::stable_partition(parts_, [](const io::Part& part) {
      return part.folder == kDeltaLog || part.folder == kDeltaSidecars;
    });
    for (const io::Part& other : others) {
      std::error_code error;
      const int64_t size = fs::file_size(other.path, error);
      if (!error) bytes_ += size;
    }
    parts_.erase(others.begin(), others.end());
  }
  for (io::Part& part : parts_) {
    // It goes by the caller's name for it, not by that of a link's target.
    const std::string_view within = absl::StripPrefix(part.path, resolved.native());
    if (within.empty()) {
      part.name = given_name_.empty() ? named.native() : given_name_;
    } else {
      part.name = named / absl::StripPrefix(within, "/");
    }
    // A folder may hold links that lead out of it.
    ASSIGN_OR_RETURN(part.path, allowed_->ForReading(part.path));
    part.is_resolved = true;
    std::error_code error;
    bytes_ += fs::file_size(part.path, error);
    if (error)
      return Unreadable(part.name, "it is not a regular file. Upload its contents instead");
  }
  return absl::OkStatus();
}

absl::Status InputFiles::ListObjects() {
  ASSIGN_OR_RETURN(const auto store, io::StoreClients::For(*objects_));
  ASSIGN_OR_RETURN(io::ObjectListing listing, io::ListObjects(store, *objects_));
  parts_ = std::move(listing.parts);
  bytes_ = listing.bytes;
  return absl::OkStatus();
}

absl::StatusOr<io::Part> InputFiles::LocateFile(const std::string& path) const {
  if (io::delta::HasScheme(path) || absl::StrContains(path, '\0')) return ElsewhereError(path);
  ASSIGN_OR_RETURN(const fs::path table, PathOfUri(uri_));
  const fs::path named = table / path;  // An absolute path takes the table's place.
  ASSIGN_OR_RETURN(const fs::path resolved, allowed_->ForReading(named));
  io::Part part = io::Part::File(resolved, named);
  part.is_resolved = true;
  return part;
}

absl::StatusOr<io::Part> InputFiles::LocateObject(const std::string& path,
                                                  StoresByBucket& stores) const {
  const bool is_absolute = io::delta::IsAbsolute(path);
  if (is_absolute && !io::ObjectUri::HasScheme(path)) return ElsewhereError(path);
  ASSIGN_OR_RETURN(
      const io::ObjectUri object,
      allowed_->ForObjects(is_absolute ? path : absl::StrCat(objects_->ToString(), "/", path)));
  if (object.store != objects_->store || object.is_prefix) return ElsewhereError(path);
  auto& store = stores[object.path.substr(0, object.path.find('/'))];
  if (store == nullptr) {
    ASSIGN_OR_RETURN(store, io::StoreClients::For(object));
  }
  return io::Part{
      .name = object.ToString(), .file_system = store, .path = object.path, .is_object = true};
}

absl::Status InputFiles::CheckNotReplacedBy(const std::string& output) const {
  if (objects_) {
    const absl::StatusOr<io::ObjectUri> object = io::ObjectUri::Parse(output);
    if (!object.ok()) return absl::OkStatus();
    const bool holds_input = object->is_prefix && object->Contains(*objects_);
    if (!holds_input && !io::WouldList(*objects_, *object)) return absl::OkStatus();
    return absl::InvalidArgumentError(absl::StrCat("the output would replace the input ", name(),
                                                   ", or become a part of it; give it a new name"));
  }
  // Empty unless the output is a folder that exists.
  std::error_code absent;
  const std::string folder =
      fs::is_directory(output, absent) ? fs::canonical(output, absent) / "" : "";
  for (const io::Part& part : parts_) {
    std::error_code error;
    const bool is_in_folder = !folder.empty() && part.path.starts_with(folder);
    if (!is_in_folder && !fs::equivalent(part.path, output, error)) continue;
    return absl::InvalidArgumentError(
        absl::StrCat("the output would replace the input ", part.name, "; give it a new name"));
  }
  if (allowed_ == nullptr || io::ObjectUri::HasScheme(output)) return absl::OkStatus();
  ASSIGN_OR_RETURN(const fs::path named, PathOfUri(uri_));
  return CheckOutside(named, output);
}

absl::StatusOr<InputFiles> InputFiles::Current() const {
  InputFiles input = *this;
  if (allowed_ == nullptr) return input;
  RETURN_IF_ERROR(objects_ ? input.ListObjects() : input.ListFiles());
  if (!io::delta::HasLog(input.parts_)) return input;
  StoresByBucket stores;
  ASSIGN_OR_RETURN(io::delta::LiveParts live,
                   io::delta::FindLiveParts(input.parts_, [&](const std::string& path) {
                     return objects_ ? LocateObject(path, stores) : LocateFile(path);
                   }));
  input.parts_ = std::move(live.parts);
  input.bytes_ = live.bytes;
  return input;
}

absl::StatusOr<InputFiles> InputFiles::StoreCopy(StateFolder& folder, JobInputs& inputs,
                                                 const Progress& progress) const {
  if (allowed_ == nullptr) return *this;
  ASSIGN_OR_RETURN(const InputFiles input, Current());
  std::vector<NamedFile> copies;
  double copied = 0;
  for (const io::Part& part : input.parts_) {
    ASSIGN_OR_RETURN(std::shared_ptr<StoredFile> copy, folder.NewFile(inputs.caller()));
    RETURN_IF_ERROR(ReadPart(part, [&](std::string_view piece) {
      RETURN_IF_ERROR(copy->Append(piece));
      copied += piece.size();
      return progress.Report(copied / std::max<double>(copied, input.bytes_));
    }));
    copy->Close();
    copies.push_back({part.name, std::move(copy), part.folder});
  }
  inputs.KeepCopy(uri_, copies);
  return Stored(copies);
}

absl::StatusOr<std::shared_ptr<const io::Source>> InputFiles::OpenTable(
    const io::ReadOptions& options, ThreadPool& pool, const Progress& progress) const {
  struct Opened {
    std::vector<std::shared_ptr<const StoredFile>> stored;
    std::shared_ptr<const io::Source> source;
  };
  for (const auto& file : stored_) RETURN_IF_ERROR(file->Verify(progress.Part(0, 0)));
  ASSIGN_OR_RETURN(InputFiles input, Current());
  const auto opened = std::make_shared<Opened>();
  opened->stored = std::move(input.stored_);
  ASSIGN_OR_RETURN(opened->source,
                   options.encoding == kFormat1Encoding
                       ? OpenWithFormat1Encoding(input.parts_, options, pool, progress)
                       : io::Source::Open(std::move(input.parts_), options, pool, progress));
  return std::shared_ptr<const io::Source>(opened, opened->source.get());
}

absl::StatusOr<std::string> InputFiles::ReadStart(int64_t bytes) const {
  ASSIGN_OR_RETURN(const InputFiles input, Current());
  if (input.parts_.empty()) return "";
  ASSIGN_OR_RETURN(const io::Input first, io::Input::Open(input.parts_.front()));
  ASSIGN_OR_RETURN(const auto stream, first.OpenStream());
  ASSIGN_OR_RETURN(const auto start, io::FromArrow(stream->Read(bytes)));
  return start->ToString();
}

absl::StatusOr<std::string> InputFiles::ReadAll(int64_t limit) const {
  ASSIGN_OR_RETURN(const InputFiles input, Current());
  if (input.bytes_ > limit) {
    return absl::ResourceExhaustedError(
        absl::StrCat(name(), " has ", input.bytes_, " bytes, and a job may hold only ", limit));
  }
  for (const auto& file : stored_) RETURN_IF_ERROR(file->Verify());
  std::string all;
  all.reserve(input.bytes_);
  const auto append = [&](std::string_view piece) {
    all.append(piece);
    return absl::OkStatus();
  };
  for (const io::Part& part : input.parts_) RETURN_IF_ERROR(ReadPart(part, append));
  return all;
}

}  // namespace ballast::server
