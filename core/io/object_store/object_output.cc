// Arrow's streams publish what they have when they are destroyed. S3's can be aborted first. The
// others cannot, so they write under a hidden name, which is copied into place and deleted.

#include "core/io/object_store/object_output.h"

#include <mutex>
#include <optional>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "arrow/filesystem/filesystem.h"

#include "base/arithmetic.h"
#include "base/status_macros.h"
#include "core/io/arrow_status.h"
#include "core/io/object_store/object_file.h"
#include "core/io/object_store/s3_closer.h"

namespace ballast::io {
namespace {

using StreamPointer = std::shared_ptr<arrow::io::OutputStream>;

// Arrow uploads parts in the background and queues any number, so the writer waits this often.
constexpr int64_t kMaxQueuedBytes = 160 * kMiB;

// Streams whose store did not answer their abort. Destroying one would publish it, should the store
// be back by then, so they are kept until an abort succeeds. Thread-safe.
class PendingAborts {
 public:
  static PendingAborts& Shared() {
    static auto* const shared = new PendingAborts;
    return *shared;
  }

  void AbortOrKeep(StreamPointer stream) {
    if (stream->Abort().ok() || stream->closed()) return;
    const std::lock_guard lock(mutex_);
    streams_.push_back(std::move(stream));
  }

  void TryAgain() {
    std::unique_lock lock(mutex_);
    std::vector<StreamPointer> streams = std::exchange(streams_, {});
    lock.unlock();
    for (StreamPointer& stream : streams) AbortOrKeep(std::move(stream));
  }

 private:
  std::mutex mutex_;
  std::vector<StreamPointer> streams_;  // Guarded by mutex_.
};

std::string HiddenBeside(const std::string& path) {
  std::random_device random;
  return absl::StrCat(path.substr(0, path.rfind('/')), "/.ballast-", absl::Hex(random()),
                      absl::Hex(random()));
}

class ObjectOutput final : public OutputFile {
 public:
  ObjectOutput(std::shared_ptr<arrow::fs::FileSystem> store, ObjectUri uri)
      : store_(std::move(store)),
        uri_(std::move(uri)),
        staging_(uri_.store == Store::kS3 ? "" : HiddenBeside(uri_.path)) {}
  ~ObjectOutput() override { Discard(); }

  absl::Status Open() {
    if (!staging_.empty()) return Record(store_->OpenOutputStream(staging_).Value(&stream_));
    ASSIGN_OR_RETURN(closer_, S3Closer::Create(*store_));
    RETURN_IF_ERROR(Record(closer_->store()->OpenOutputStream(uri_.path).Value(&stream_)));
    PendingAborts::Shared().TryAgain();
    return absl::OkStatus();
  }

  absl::Status Commit() override {
    RETURN_IF_ERROR(status_);
    RETURN_IF_ERROR(Record(stream_->Flush()));
    RETURN_IF_ERROR(Record(closer_ ? closer_->Close(*stream_) : stream_->Close()));
    if (!staging_.empty()) RETURN_IF_ERROR(Record(store_->CopyFile(staging_, uri_.path)));
    Discard();
    return absl::OkStatus();
  }

  using OutputFile::Write;
  arrow::Status Write(const void* data, int64_t bytes) override {
    if (status_.ok() && Record(stream_->Write(data, bytes)).ok()) size_ += bytes;
    if (status_.ok() && size_ - flushed_ >= kMaxQueuedBytes) {
      Record(stream_->Flush()).IgnoreError();
      flushed_ = size_;
    }
    return ToArrow(status_);
  }

  arrow::Result<int64_t> Tell() const override { return size_; }
  bool closed() const override { return stream_ == nullptr; }

  arrow::Status Close() override {
    Discard();
    return arrow::Status::OK();
  }

 private:
  absl::Status Record(const arrow::Status& status) {
    return status_ = Within("cannot write " + uri_.ToString(), StoreError(status));
  }

  // All that has not been committed.
  void Discard() {
    status_ = absl::FailedPreconditionError("the output is closed");
    StreamPointer stream = std::exchange(stream_, nullptr);
    if (stream == nullptr) return;
    if (!staging_.empty()) {
      // A stream that is left open tries again when it is destroyed, after the deletion.
      if (!stream->Close().ok()) FromArrow(stream->Abort()).IgnoreError();
      FromArrow(store_->DeleteFile(staging_)).IgnoreError();
    } else if (!stream->closed()) {
      FromArrow(stream->Flush()).IgnoreError();  // Or a part might arrive after the abort.
      PendingAborts::Shared().AbortOrKeep(std::move(stream));
    }
  }

  const std::shared_ptr<arrow::fs::FileSystem> store_;
  const ObjectUri uri_;
  const std::string staging_;       // Empty where the stream can be aborted.
  std::optional<S3Closer> closer_;  // Set there instead.
  StreamPointer stream_;
  int64_t size_ = 0;
  int64_t flushed_ = 0;
  absl::Status status_;
};

}  // namespace

absl::Status CheckNamesAnObject(const ObjectUri& uri) {
  if (!uri.is_prefix && absl::StrContains(uri.path, '/') && !absl::StrContains(uri.path, '*')) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "cannot write ", uri.ToString(), ": name one object, and not a bucket, a prefix or a glob"));
}

absl::StatusOr<std::unique_ptr<OutputFile>> CreateObject(
    std::shared_ptr<arrow::fs::FileSystem> store, const ObjectUri& uri) {
  RETURN_IF_ERROR(CheckNamesAnObject(uri));
  auto output = std::make_unique<ObjectOutput>(std::move(store), uri);
  RETURN_IF_ERROR(output->Open());
  return output;
}

}  // namespace ballast::io
