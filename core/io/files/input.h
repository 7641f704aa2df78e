#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "arrow/filesystem/filesystem.h"
#include "arrow/io/type_fwd.h"

#include "core/io/files/part.h"
#include "core/io/format.h"
#include "core/io/object_store/object_file.h"

namespace ballast::io {

// A part as it was when its source was opened. Holds no file open. Thread-safe. Errors, but for
// those of Open and NameInError, do not name the part.
class Input {
 public:
  static absl::StatusOr<Input> Open(Part part, std::optional<int64_t> memory_limit = {});

  const std::string& name() const { return part_.name; }
  // The name of the table within a zip archive, or else that of the part.
  const std::string& contents_name() const { return zip_entry_ ? *zip_entry_ : name(); }
  const std::string& folder() const { return part_.folder; }
  // As stored.
  int64_t bytes() const { return info_.size(); }
  // How many of those are in memory rather than in a file.
  int64_t held_bytes() const { return part_.bytes ? bytes() : 0; }
  Compression compression() const { return compression_; }
  bool is_object() const { return part_.is_object; }
  // The most that one block of it may unpack to.
  int64_t block_limit() const { return block_limit_; }

  // The bytes as stored.
  absl::StatusOr<std::shared_ptr<arrow::io::RandomAccessFile>> OpenFile() const;
  // The contents, decompressed.
  absl::StatusOr<std::shared_ptr<arrow::io::InputStream>> OpenStream() const;
  // Decompresses the part into memory, for a format that cannot be read from front to back.
  absl::Status Unpack();
  // Calls `consume` with the bytes as stored, a piece at a time. Errors name the part, as in
  // NameInError.
  absl::Status ReadPieces(const std::function<absl::Status(std::string_view)>& consume) const;

  // The outcome of reading the part, with its name. FailedPrecondition, whatever `status` is, if
  // the part has changed.
  absl::Status NameInError(const absl::Status& status) const;

 private:
  explicit Input(Part part) : part_(std::move(part)) {}

  absl::Status Inspect();
  absl::StatusOr<std::shared_ptr<arrow::io::InputStream>> OpenStored() const;
  absl::Status CheckUnchanged() const;

  Part part_;
  arrow::fs::FileInfo info_;
  std::optional<ObjectFile> object_;
  Compression compression_ = Compression::kNone;
  std::optional<std::string> zip_entry_;
  int64_t block_limit_ = 0;
};

// For contents that are not what an earlier reading found.
absl::Status ChangedError();

}  // namespace ballast::io
