#pragma once

#include <filesystem>
#include <memory>

#include "absl/status/statusor.h"
#include "arrow/io/interfaces.h"
#include "arrow/result.h"

namespace ballast {
class AtomicFile;
}

namespace ballast::io {

// An Arrow stream to a file that only Commit makes appear: closing or destroying the stream before
// it discards what was written.
class OutputFile : public arrow::io::OutputStream {
 public:
  // A local one, which is an AtomicFile. For objects, see store/object_output.h.
  static absl::StatusOr<std::unique_ptr<OutputFile>> Create(const std::filesystem::path& path);
  static std::unique_ptr<OutputFile> Of(std::unique_ptr<AtomicFile> file);

  virtual absl::Status Commit() = 0;
};

}  // namespace ballast::io
