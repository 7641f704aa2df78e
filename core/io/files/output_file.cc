#include "core/io/files/output_file.h"

#include <cstdint>
#include <utility>

#include "base/atomic_file.h"
#include "base/status_macros.h"
#include "core/io/arrow_status.h"

namespace ballast::io {
namespace {

absl::Status ClosedError() { return absl::FailedPreconditionError("the output file is closed"); }

class LocalOutput final : public OutputFile {
 public:
  explicit LocalOutput(std::unique_ptr<AtomicFile> file) : file_(std::move(file)) {}

  absl::Status Commit() override {
    return file_ ? std::exchange(file_, nullptr)->Commit() : ClosedError();
  }

  using OutputFile::Write;
  arrow::Status Write(const void* data, int64_t bytes) override {
    if (!file_) return ToArrow(ClosedError());
    const absl::Status status =
        file_->Append(std::string_view(static_cast<const char*>(data), bytes));
    size_ = file_->size();
    return ToArrow(status);
  }

  arrow::Result<int64_t> Tell() const override { return size_; }
  bool closed() const override { return file_ == nullptr; }

  arrow::Status Close() override {
    file_ = nullptr;
    return arrow::Status::OK();
  }

 private:
  std::unique_ptr<AtomicFile> file_;
  int64_t size_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<OutputFile>> OutputFile::Create(const std::filesystem::path& path) {
  ASSIGN_OR_RETURN(std::unique_ptr<AtomicFile> file, AtomicFile::Create(path));
  return Of(std::move(file));
}

std::unique_ptr<OutputFile> OutputFile::Of(std::unique_ptr<AtomicFile> file) {
  return std::make_unique<LocalOutput>(std::move(file));
}

}  // namespace ballast::io
