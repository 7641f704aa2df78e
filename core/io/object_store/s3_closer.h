#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "arrow/filesystem/type_fwd.h"
#include "arrow/io/type_fwd.h"
#include "arrow/status.h"

namespace ballast::io {

// Completes one upload to S3, or else aborts it.
//
// Once Arrow has failed to complete an upload, it forgets the upload's id, and so the parts would
// stay in the store. The last moment to abort is when the client decides not to try a request
// again, so the upload gets a client of its own, which tells of that.
class S3Closer {
 public:
  // `store` is an S3FileSystem, whose settings the new client takes.
  static absl::StatusOr<S3Closer> Create(const arrow::fs::FileSystem& store);

  // With which to open the stream.
  const std::shared_ptr<arrow::fs::FileSystem>& store() const { return store_; }
  // If that fails and the stream is still open, it is the caller's to abort.
  arrow::Status Close(arrow::io::OutputStream& stream) const;

 private:
  class Retries;

  S3Closer() = default;

  std::shared_ptr<Retries> retries_;
  std::shared_ptr<arrow::fs::FileSystem> store_;
};

}  // namespace ballast::io
