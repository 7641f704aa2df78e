#include "server/store/input_files.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "arrow/buffer.h"

#include "base/arithmetic.h"
#include "base/buffer.h"
#include "base/file_descriptor.h"
#include "base/status_macros.h"

namespace ballast::server {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kPieceBytes = kMiB;

absl::Status Unreadable(std::string_view name, std::string_view reason) {
  return absl::FailedPreconditionError(absl::StrCat("cannot read ", name, ": ", reason));
}

// Changes when the file's contents do.
std::pair<uintmax_t, fs::file_time_type> Stamp(const fs::path& path) {
  std::error_code error;
  return {fs::file_size(path, error), fs::last_write_time(path, error)};
}

}  // namespace

absl::Status ReadPieces(const fs::path& path, int64_t offset,
                        const std::function<absl::Status(std::string_view)>& consume) {
  Buffer<char> piece(kPieceBytes);
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  while (file.valid()) {
    const ssize_t size = TEMP_FAILURE_RETRY(pread(file.get(), piece.data(), piece.size(), offset));
    if (size == 0) return absl::OkStatus();
    if (size < 0) break;
    RETURN_IF_ERROR(consume(std::string_view(piece.data(), size)));
    offset += size;
  }
  return Unreadable(path.native(), std::generic_category().message(errno));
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
  ASSIGN_OR_RETURN(const fs::path named, PathOfUri(uri));
  ASSIGN_OR_RETURN(const fs::path resolved, allowed.ForReading(named));
  InputFiles input;
  ASSIGN_OR_RETURN(input.parts_, io::ListParts(resolved));
  for (io::Part& part : input.parts_) {
    // It goes by the caller's name for it, not by that of a link's target.
    const std::string_view within = absl::StripPrefix(part.path, resolved.native());
    if (within.empty()) {
      part.name = name.empty() ? named.native() : name;
    } else {
      part.name = named / absl::StripPrefix(within, "/");
    }
    // A folder may hold links that lead out of it.
    ASSIGN_OR_RETURN(part.path, allowed.ForReading(part.path));
    std::error_code error;
    input.bytes_ += fs::file_size(part.path, error);
    if (error)
      return Unreadable(part.name, "it is not a regular file. Upload its contents instead");
  }
  input.allowed_ = &allowed;
  input.uri_ = uri;
  input.given_name_ = std::move(name);
  return input;
}

absl::Status InputFiles::CheckSpared(const fs::path& output) const {
  for (const io::Part& part : parts_) {
    std::error_code error;
    if (!fs::equivalent(part.path, output, error)) continue;
    return absl::InvalidArgumentError(
        absl::StrCat("the output would replace the input ", part.name, "; give it a new name"));
  }
  return absl::OkStatus();
}

absl::StatusOr<InputFiles> InputFiles::Current() const {
  if (allowed_ == nullptr) return *this;
  return AtUri(uri_, given_name_, *allowed_);
}

absl::StatusOr<InputFiles> InputFiles::Pin(StateFolder& folder, const Progress& progress) const {
  if (allowed_ == nullptr) return *this;
  ASSIGN_OR_RETURN(const InputFiles input, Current());
  std::vector<NamedFile> copies;
  double copied = 0;
  for (const io::Part& part : input.parts_) {
    ASSIGN_OR_RETURN(std::shared_ptr<StoredFile> copy, folder.NewFile());
    const auto stamp = Stamp(part.path);
    RETURN_IF_ERROR(ReadPieces(part.path, 0, [&](std::string_view piece) {
      RETURN_IF_ERROR(copy->Append(piece));
      copied += piece.size();
      return progress.Report(copied / std::max<double>(copied, input.bytes_));
    }));
    if (Stamp(part.path) != stamp) return Unreadable(part.name, "it changed while it was read");
    copy->Close();
    copies.push_back({part.name, std::move(copy), part.folder});
  }
  return Stored(copies);
}

absl::StatusOr<std::shared_ptr<const io::Source>> InputFiles::OpenTable(
    const io::ReadOptions& options, ThreadPool& pool, const Progress& progress) const {
  struct Opened {
    std::vector<std::shared_ptr<const StoredFile>> stored;
    std::shared_ptr<const io::Source> source;
  };
  ASSIGN_OR_RETURN(InputFiles input, Current());
  const auto opened = std::make_shared<Opened>();
  opened->stored = std::move(input.stored_);
  ASSIGN_OR_RETURN(opened->source,
                   io::Source::Open(std::move(input.parts_), options, pool, progress));
  return std::shared_ptr<const io::Source>(opened, opened->source.get());
}

absl::StatusOr<std::string> InputFiles::ReadAll(int64_t limit) const {
  ASSIGN_OR_RETURN(const InputFiles input, Current());
  if (input.bytes_ > limit) {
    return absl::ResourceExhaustedError(
        absl::StrCat(name(), " has ", input.bytes_, " bytes, and a job may hold only ", limit));
  }
  std::string all;
  all.reserve(input.bytes_);
  const auto append = [&](std::string_view piece) {
    all.append(piece);
    return absl::OkStatus();
  };
  for (const io::Part& part : input.parts_) {
    RETURN_IF_ERROR(part.bytes != nullptr ? append(std::string_view(*part.bytes))
                                          : ReadPieces(part.path, 0, append));
  }
  return all;
}

}  // namespace ballast::server
