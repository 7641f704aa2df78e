#include "server/store/access/input_files.h"

#include <algorithm>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

#include "base/arithmetic.h"
#include "base/data_files.h"
#include "base/status_macros.h"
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

}  // namespace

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

absl::Status InputFiles::CheckNotReplacedBy(const std::string& output) const {
  if (objects_) {
    const absl::StatusOr<io::ObjectUri> object = io::ObjectUri::Parse(output);
    if (!object.ok() || !io::WouldList(*objects_, *object)) return absl::OkStatus();
    return absl::InvalidArgumentError(absl::StrCat("the output would replace the input ", name(),
                                                   ", or become a part of it; give it a new name"));
  }
  for (const io::Part& part : parts_) {
    std::error_code error;
    if (!fs::equivalent(part.path, output, error)) continue;
    return absl::InvalidArgumentError(
        absl::StrCat("the output would replace the input ", part.name, "; give it a new name"));
  }
  if (allowed_ == nullptr || io::ObjectUri::HasScheme(output)) return absl::OkStatus();
  ASSIGN_OR_RETURN(const fs::path named, PathOfUri(uri_));
  return CheckOutside(named, output);
}

absl::StatusOr<InputFiles> InputFiles::Current() const {
  InputFiles input = *this;
  if (objects_) {
    ASSIGN_OR_RETURN(const auto store, io::StoreClients::For(*objects_));
    ASSIGN_OR_RETURN(io::ObjectListing listing, io::ListObjects(store, *objects_));
    input.parts_ = std::move(listing.parts);
    input.bytes_ = listing.bytes;
  } else if (allowed_ != nullptr) {
    RETURN_IF_ERROR(input.ListFiles());
  }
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
