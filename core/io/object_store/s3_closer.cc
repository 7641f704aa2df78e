#include "core/io/object_store/s3_closer.h"

#include <atomic>
#include <cstdint>
#include <thread>
#include <utility>

#include "arrow/filesystem/s3fs.h"
#include "arrow/io/interfaces.h"
#include "arrow/util/future.h"

#include "base/status_macros.h"
#include "core/io/arrow_status.h"

namespace ballast::io {

class S3Closer::Retries final : public arrow::fs::S3RetryStrategy {
 public:
  explicit Retries(std::shared_ptr<S3RetryStrategy> usual) : usual_(std::move(usual)) {}

  // Null for none.
  void AbortOnFailure(arrow::io::OutputStream* stream) { closing_ = stream; }

  bool ShouldRetry(const AWSErrorDetail& error, int64_t retries) override {
    if (usual_->ShouldRetry(error, retries)) return true;
    if (arrow::io::OutputStream* const stream = closing_.exchange(nullptr)) {
      // This thread holds a shared lock of Arrow's, which it may not take twice.
      std::thread([stream] { FromArrow(stream->Abort()).IgnoreError(); }).join();
    }
    return false;
  }

  int64_t CalculateDelayBeforeNextRetry(const AWSErrorDetail& error, int64_t retries) override {
    return usual_->CalculateDelayBeforeNextRetry(error, retries);
  }

 private:
  const std::shared_ptr<S3RetryStrategy> usual_;
  std::atomic<arrow::io::OutputStream*> closing_ = nullptr;
};

absl::StatusOr<S3Closer> S3Closer::Create(const arrow::fs::FileSystem& store) {
  arrow::fs::S3Options options = static_cast<const arrow::fs::S3FileSystem&>(store).options();
  S3Closer closer;
  closer.retries_ = std::make_shared<Retries>(options.retry_strategy);
  options.retry_strategy = closer.retries_;
  ASSIGN_OR_RETURN(closer.store_, FromArrow(arrow::fs::S3FileSystem::Make(options)));
  return closer;
}

arrow::Status S3Closer::Close(arrow::io::OutputStream& stream) const {
  retries_->AbortOnFailure(&stream);
  // Unlike Close, this leaves the stream open if its last part fails.
  const arrow::Status status = stream.CloseAsync().status();
  retries_->AbortOnFailure(nullptr);
  return status;
}

}  // namespace ballast::io
