#include "core/io/arrow_status.h"

#include <cerrno>
#include <memory>
#include <string>

#include "absl/strings/str_cat.h"
#include "arrow/util/io_util.h"

namespace ballast::io {
namespace {

class OriginalStatus final : public arrow::StatusDetail {
 public:
  explicit OriginalStatus(absl::Status status) : status_(std::move(status)) {}

  const char* type_id() const override { return "ballast::io::OriginalStatus"; }
  std::string ToString() const override { return absl::StatusCodeToString(status_.code()); }
  const absl::Status& status() const { return status_; }

 private:
  absl::Status status_;
};

absl::StatusCode CodeOf(const arrow::Status& status) {
  if (status.IsOutOfMemory()) return absl::StatusCode::kResourceExhausted;
  if (status.IsCancelled()) return absl::StatusCode::kCancelled;
  switch (arrow::internal::ErrnoFromStatus(status)) {
    case 0:
      return absl::StatusCode::kInvalidArgument;
    case ENOENT:
    case ENOTDIR:
      return absl::StatusCode::kNotFound;
    case ENOSPC:
    case EDQUOT:
    case EMFILE:
      return absl::StatusCode::kResourceExhausted;
    default:
      return absl::StatusCode::kFailedPrecondition;
  }
}

}  // namespace

absl::Status FromArrow(const arrow::Status& status) {
  if (status.ok()) return absl::OkStatus();
  if (const auto* original = dynamic_cast<const OriginalStatus*>(status.detail().get())) {
    return original->status();
  }
  if (!status.detail()) return {CodeOf(status), status.message()};
  return {CodeOf(status), absl::StrCat(status.message(), ": ", status.detail()->ToString())};
}

arrow::Status ToArrow(const absl::Status& status) {
  if (status.ok()) return arrow::Status::OK();
  return {arrow::StatusCode::IOError, std::string(status.message()),
          std::make_shared<OriginalStatus>(status)};
}

absl::Status Within(std::string_view where, const absl::Status& status) {
  if (status.ok()) return status;
  return {status.code(), absl::StrCat(where, ": ", status.message())};
}

}  // namespace ballast::io
