// Reads zip archives with libzip.

#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "arrow/io/type_fwd.h"

namespace ballast::io {

// Returns whether a file that starts so is a zip archive.
bool IsZip(std::string_view start);

// An open archive. Neither it nor its streams are thread-safe, and the streams keep it open.
class ZipArchive {
 public:
  // Returns InvalidArgument if the archive is damaged or cut short.
  static absl::StatusOr<std::unique_ptr<ZipArchive>> Open(
      std::shared_ptr<arrow::io::RandomAccessFile> file);

  // Names are matched in any case, if none matches exactly.
  bool Has(const std::string& name) const;
  // Returns OutOfRange if the entry would unpack to more than StreamLimit allows. Reading fails if
  // the entry does not have the size and the checksum that the archive states.
  absl::StatusOr<std::shared_ptr<arrow::io::InputStream>> OpenEntry(const std::string& name) const;

  // The name of the one entry that can be a table, once folders, hidden files, empty files and
  // documentation are passed over. Returns nothing if the archive is itself an office document,
  // and InvalidArgument if it has no such entry or several.
  absl::StatusOr<std::optional<std::string>> FindTable() const;

 private:
  class Handle;
  class EntryStream;

  explicit ZipArchive(std::shared_ptr<Handle> handle) : handle_(std::move(handle)) {}

  std::shared_ptr<Handle> handle_;
};

}  // namespace ballast::io
