#pragma once

#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "arrow/result.h"
#include "arrow/status.h"

namespace ballast::io {

// What Arrow calls invalid, or fails to read, becomes InvalidArgument. A status that went through
// ToArrow comes back as it was.
absl::Status FromArrow(const arrow::Status& status);

template <typename T>
absl::StatusOr<T> FromArrow(arrow::Result<T> result) {
  if (!result.ok()) return FromArrow(result.status());
  return std::move(result).ValueUnsafe();
}

// For implementations of Arrow's interfaces, such as an output stream.
arrow::Status ToArrow(const absl::Status& status);

// The status with "`where`: " before its message, unless it is OK.
absl::Status Within(std::string_view where, const absl::Status& status);

}  // namespace ballast::io
