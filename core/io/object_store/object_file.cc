#include "core/io/object_store/object_file.h"

#include <algorithm>
#include <initializer_list>
#include <string_view>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "arrow/buffer.h"
#include "arrow/filesystem/filesystem.h"
#include "arrow/io/interfaces.h"
#include "arrow/util/key_value_metadata.h"

#include "base/status_macros.h"
#include "core/io/arrow_pointers.h"
#include "core/io/arrow_status.h"
#include "core/io/files/input.h"
#include "core/io/files/positioned_file.h"
#include "core/io/object_store/redaction.h"

namespace ballast::io {
namespace {

template <typename T>
arrow::Result<T> Explained(arrow::Result<T> result) {
  if (result.ok()) return result;
  return ToArrow(StoreError(result.status()));
}

class ObjectReader final : public PositionedFile {
 public:
  explicit ObjectReader(std::shared_ptr<arrow::io::RandomAccessFile> file)
      : file_(std::move(file)) {}

  arrow::Result<int64_t> ReadAt(int64_t position, int64_t bytes, void* out) override {
    ARROW_RETURN_NOT_OK(CheckRange(position, bytes));
    return Explained(file_->ReadAt(position, bytes, out));
  }

  arrow::Result<BufferPointer> ReadAt(int64_t position, int64_t bytes) override {
    ARROW_RETURN_NOT_OK(CheckRange(position, bytes));
    return Explained(file_->ReadAt(position, bytes));
  }

  arrow::Result<int64_t> GetSize() override { return Explained(file_->GetSize()); }

 private:
  const std::shared_ptr<arrow::io::RandomAccessFile> file_;
};

}  // namespace

// Arrow keeps a store's reason only as text: S3's words come first here, then Google's and Azure's.
absl::Status StoreError(const arrow::Status& status) {
  if (status.ok()) return absl::OkStatus();
  const absl::Status original = FromArrow(status);
  absl::Status plain(original.code(), WithoutCredentials(original.message(), Variable));
  if (status.IsOutOfMemory()) return plain;
  const std::string message = WithoutCredentials(status.message(), Variable);
  const auto says = [&](std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(
        words, [&](std::string_view word) { return absl::StrContains(status.message(), word); });
  };
  if (says({"HTTP status 416", "InvalidRange"})) return ChangedError();
  if (absl::IsNotFound(plain) ||
      says({"NO_SUCH_", "RESOURCE_NOT_FOUND", "NOT_FOUND", "ContainerNotFound", "BlobNotFound"})) {
    return absl::NotFoundError("no such bucket or object");
  }
  if (says({"ACCESS_DENIED", "INVALID_ACCESS_KEY_ID", "SIGNATURE_DOES_NOT_MATCH", "HTTP status 403",
            "PERMISSION_DENIED", "UNAUTHENTICATED", "[Authentication", "[Authorization"})) {
    return absl::PermissionDeniedError(absl::StrCat(
        "the store refuses the credentials in the daemon's environment (", message, ")"));
  }
  if (status.IsInvalid()) return plain;
  return absl::UnavailableError(absl::StrCat("the object store failed: ", message));
}

absl::StatusOr<ObjectFile> ObjectFile::Open(arrow::fs::FileSystem& store, const std::string& path) {
  ObjectFile object;
  ASSIGN_OR_RETURN(object.file_, FromStore(store.OpenInputFile(path)));
  ASSIGN_OR_RETURN(object.size_, FromStore(object.file_->GetSize()));
  ASSIGN_OR_RETURN(const auto metadata, FromStore(object.file_->ReadMetadata()));
  object.version_ = absl::StrCat(object.size_);
  for (const char* key : {"ETag", "generation"}) {
    if (metadata) absl::StrAppend(&object.version_, " ", metadata->Get(key).ValueOr(""));
  }
  return object;
}

std::shared_ptr<arrow::io::RandomAccessFile> ObjectFile::Reader() const {
  return std::make_shared<ObjectReader>(file_);
}

}  // namespace ballast::io
