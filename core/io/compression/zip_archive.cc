#include "core/io/compression/zip_archive.h"

#include <zip.h>

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "arrow/buffer.h"

#include "base/status_macros.h"
#include "base/text.h"
#include "core/io/arrow_status.h"
#include "core/io/compression/codecs.h"
#include "core/io/files/byte_stream.h"
#include "core/io/limits.h"

namespace ballast::io {
namespace {

// libzip asks for a few KiB at a time, which would be as many requests to an object store.
constexpr int64_t kWindowBytes = kMiB;
// The list of an archive's entries. In memory, it takes several times as much.
constexpr int64_t kMaxDirectoryBytes = 4 * kMiB;
constexpr size_t kMostNamesShown = 8;

bool IsDocumentation(std::string_view file) {
  const auto starts = [&](std::string_view word) {
    return absl::StartsWithIgnoreCase(file, word) &&
           (file.size() == word.size() || file[word.size()] == '.') && !FormatOfName(file);
  };
  const auto ends = [&](std::string_view extension) { return HasExtension(file, extension); };
  return std::ranges::any_of(std::array{"readme", "license", "licence", "index"}, starts) ||
         std::ranges::any_of(std::array{".md", ".pdf", ".html", ".doc", ".docx", ".names"}, ends);
}

bool MayBeTable(std::string_view name) {
  const std::vector<std::string_view> path = absl::StrSplit(name, '/');
  // A file's own name may start with an underscore, since no folder is read as one table here.
  const auto is_hidden = [](std::string_view each) {
    return (each.starts_with('.') && each != ".") || each == "__MACOSX" || each == "_SUCCESS";
  };
  return !path.back().empty() && !IsDocumentation(path.back()) &&
         std::ranges::none_of(path, is_hidden);
}

}  // namespace

// Owns libzip's archive, and serves it the bytes of the file.
class ZipArchive::Handle {
 public:
  Handle(std::shared_ptr<arrow::io::RandomAccessFile> file, int64_t size)
      : file_(std::move(file)), size_(size) {
    zip_error_init(&error_);
  }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() {
    if (zip_ != nullptr) zip_discard(zip_);
    zip_error_fini(&error_);
  }

  absl::Status Open() {
    zip_source_t* source = zip_source_function_create(Serve, this, &error_);
    if (source == nullptr) return Failure(&error_);
    zip_ = zip_open_from_source(source, ZIP_RDONLY, &error_);
    if (zip_ != nullptr) return absl::OkStatus();
    zip_source_free(source);
    return Failure(&error_);
  }

  zip_t* zip() const { return zip_; }
  int64_t size() const { return size_; }

  // Negative if there is no such entry.
  int64_t Locate(const std::string& name) const {
    const int64_t exact = zip_name_locate(zip_, name.c_str(), 0);
    return exact >= 0 ? exact : zip_name_locate(zip_, name.c_str(), ZIP_FL_NOCASE);
  }

  // The file's own error if reading it failed, or else libzip's.
  absl::Status Failure(zip_error_t* error) const {
    if (!read_status_.ok()) return read_status_;
    return absl::InvalidArgumentError(absl::StrCat("the zip archive cannot be read (",
                                                   zip_error_strerror(error),
                                                   "); fetch it again, or unpack it first"));
  }

 private:
  static zip_int64_t Serve(void* handle, void* data, zip_uint64_t size, zip_source_cmd_t command) {
    Handle& self = *static_cast<Handle*>(handle);
    switch (command) {
      case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_SEEKABLE;
      case ZIP_SOURCE_OPEN:
        return self.position_ = 0;
      case ZIP_SOURCE_READ:
        return self.Read(data, size);
      case ZIP_SOURCE_SEEK: {
        const int64_t position =
            zip_source_seek_compute_offset(self.position_, self.size_, data, size, &self.error_);
        if (position < 0) return -1;
        self.position_ = position;
        return 0;
      }
      case ZIP_SOURCE_TELL:
        return self.position_;
      case ZIP_SOURCE_STAT: {
        auto* stat = static_cast<zip_stat_t*>(data);
        stat->size = self.size_;
        stat->valid |= ZIP_STAT_SIZE;
        return sizeof(zip_stat_t);
      }
      case ZIP_SOURCE_ERROR:
        return zip_error_to_data(&self.error_, data, size);
      default:
        return 0;
    }
  }

  int64_t Read(void* out, int64_t bytes) {
    if (position_ >= size_) return 0;
    if (!window_ || position_ < window_start_ || position_ >= window_start_ + window_->size()) {
      auto window = FromArrow(file_->ReadAt(position_, std::min(kWindowBytes, size_ - position_)));
      if (!window.ok()) return Fail(window.status());
      window_ = *std::move(window);
      window_start_ = position_;
    }
    const int64_t count =
        std::string_view(*window_).copy(static_cast<char*>(out), bytes, position_ - window_start_);
    position_ += count;
    if (zip_ == nullptr) directory_bytes_ += count;
    if (directory_bytes_ > kMaxDirectoryBytes) {
      return Fail(absl::OutOfRangeError(
          absl::StrCat("the zip archive's list of files is longer than the limit of ",
                       kMaxDirectoryBytes / kMiB, " MiB; unpack it first")));
    }
    return count;
  }

  int64_t Fail(absl::Status status) {
    read_status_ = std::move(status);
    zip_error_set(&error_, ZIP_ER_READ, 0);
    return -1;
  }

  const std::shared_ptr<arrow::io::RandomAccessFile> file_;
  const int64_t size_;
  int64_t position_ = 0;
  int64_t directory_bytes_ = 0;  // What was read in order to open the archive.
  std::shared_ptr<arrow::Buffer> window_;
  int64_t window_start_ = 0;
  absl::Status read_status_;
  zip_error_t error_;
  zip_t* zip_ = nullptr;
};

class ZipArchive::EntryStream final : public ByteStream {
 public:
  EntryStream(std::shared_ptr<Handle> handle, zip_file_t* entry, int64_t size)
      : handle_(std::move(handle)), entry_(entry, zip_fclose), left_(size) {}

 private:
  absl::StatusOr<int64_t> Produce(std::span<uint8_t> out) override {
    const int64_t read = zip_fread(entry_.get(), out.data(), out.size());
    if (read < 0) return handle_->Failure(zip_file_get_error(entry_.get()));
    left_ -= read;
    if (left_ >= 0) return read;
    return absl::InvalidArgumentError(
        "the zip archive is damaged: an entry is longer than it says");
  }

  const std::shared_ptr<Handle> handle_;
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> entry_;
  int64_t left_;
};

bool IsZip(std::string_view start) {
  return start.starts_with("PK\x03\x04") || start.starts_with("PK\x05\x06");
}

absl::StatusOr<std::unique_ptr<ZipArchive>> ZipArchive::Open(
    std::shared_ptr<arrow::io::RandomAccessFile> file) {
  ASSIGN_OR_RETURN(const int64_t size, FromArrow(file->GetSize()));
  auto handle = std::make_shared<Handle>(std::move(file), size);
  RETURN_IF_ERROR(handle->Open());
  return std::unique_ptr<ZipArchive>(new ZipArchive(std::move(handle)));
}

bool ZipArchive::Has(const std::string& name) const { return handle_->Locate(name) >= 0; }

absl::StatusOr<std::shared_ptr<arrow::io::InputStream>> ZipArchive::OpenEntry(
    const std::string& name) const {
  zip_t* zip = handle_->zip();
  const int64_t index = handle_->Locate(name);
  if (index < 0) return absl::InvalidArgumentError("the archive has no entry " + Quoted(name));
  zip_stat_t stat;
  if (zip_stat_index(zip, index, 0, &stat) != 0) return handle_->Failure(zip_get_error(zip));
  const int64_t stored = std::min<uint64_t>(stat.comp_size, handle_->size());
  if (std::cmp_greater(stat.size, StreamLimit(stored))) return ExpansionError();
  zip_file_t* entry = zip_fopen_index(zip, index, 0);
  if (entry == nullptr) return handle_->Failure(zip_get_error(zip));
  return std::make_shared<EntryStream>(handle_, entry, stat.size);
}

absl::StatusOr<std::optional<std::string>> ZipArchive::FindTable() const {
  // These mark Office Open XML and OpenDocument.
  if (Has("[Content_Types].xml") || Has("mimetype")) return std::nullopt;
  zip_t* zip = handle_->zip();
  std::vector<std::string> names;
  for (int64_t i = 0; i < zip_get_num_entries(zip, 0); ++i) {
    zip_stat_t stat;
    if (zip_stat_index(zip, i, 0, &stat) != 0) return handle_->Failure(zip_get_error(zip));
    if (stat.size > 0 && MayBeTable(stat.name)) names.emplace_back(stat.name);
  }
  const size_t count = names.size();
  if (count == 1) return names.front();
  if (count == 0) return absl::InvalidArgumentError("the zip archive holds no table");
  names.resize(std::min(count, kMostNamesShown));
  for (std::string& name : names) name = Quoted(name);
  return absl::InvalidArgumentError(
      absl::StrCat("the zip archive holds ", count, " files (", absl::StrJoin(names, ", "),
                   count > names.size() ? " and more" : "",
                   "); unpack it, and pass the file or the folder that is the table"));
}

}  // namespace ballast::io
