#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <utility>

#include "absl/status/statusor.h"
#include "arrow/io/interfaces.h"
#include "arrow/result.h"

#include "base/atomic_file.h"

namespace ballast::io {

// An AtomicFile as an Arrow stream. Only Commit makes the file appear: closing or destroying the
// stream before it discards what was written.
class OutputFile final : public arrow::io::OutputStream {
 public:
  static absl::StatusOr<std::unique_ptr<OutputFile>> Create(const std::filesystem::path& path);
  explicit OutputFile(std::unique_ptr<AtomicFile> file) : file_(std::move(file)) {}

  absl::Status Commit();

  using arrow::io::OutputStream::Write;
  arrow::Status Write(const void* data, int64_t bytes) override;
  arrow::Result<int64_t> Tell() const override { return size_; }
  arrow::Status Close() override;
  bool closed() const override { return file_ == nullptr; }

 private:
  std::unique_ptr<AtomicFile> file_;
  int64_t size_ = 0;
};

}  // namespace ballast::io
