#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "arrow/filesystem/type_fwd.h"
#include "arrow/io/type_fwd.h"
#include "arrow/status.h"

namespace ballast::io {

// What a store's error means: NotFound, PermissionDenied, FailedPrecondition for an object that
// changed under a read, and otherwise Unavailable. Its retries are spent by then. The message holds
// no credential, so every error of a store must pass through here.
absl::Status StoreError(const arrow::Status& status);

template <typename T>
absl::StatusOr<T> FromStore(arrow::Result<T> result) {
  if (!result.ok()) return StoreError(result.status());
  return std::move(result).ValueUnsafe();
}

// An object in a store, as it was at one moment. Thread-safe.
class ObjectFile {
 public:
  static absl::StatusOr<ObjectFile> Open(arrow::fs::FileSystem& store, const std::string& path);

  int64_t size() const { return size_; }
  // Changes whenever the object is replaced by another.
  const std::string& version() const { return version_; }
  // Its errors are those of StoreError, through ToArrow, so none passes for damaged data.
  std::shared_ptr<arrow::io::RandomAccessFile> Reader() const;

 private:
  ObjectFile() = default;

  std::shared_ptr<arrow::io::RandomAccessFile> file_;
  int64_t size_ = 0;
  std::string version_;
};

}  // namespace ballast::io
