#include "core/io/output_file.h"

#include "base/status_macros.h"
#include "core/io/arrow_status.h"

namespace ballast::io {
namespace {

absl::Status ClosedError() { return absl::FailedPreconditionError("the output file is closed"); }

}  // namespace

absl::StatusOr<std::unique_ptr<OutputFile>> OutputFile::Create(const std::filesystem::path& path) {
  ASSIGN_OR_RETURN(std::unique_ptr<AtomicFile> file, AtomicFile::Create(path));
  return std::make_unique<OutputFile>(std::move(file));
}

absl::Status OutputFile::Commit() {
  return file_ ? std::exchange(file_, nullptr)->Commit() : ClosedError();
}

arrow::Status OutputFile::Write(const void* data, int64_t bytes) {
  if (!file_) return ToArrow(ClosedError());
  const absl::Status status =
      file_->Append(std::string_view(static_cast<const char*>(data), bytes));
  size_ = file_->size();
  return ToArrow(status);
}

arrow::Status OutputFile::Close() {
  file_ = nullptr;
  return arrow::Status::OK();
}

}  // namespace ballast::io
