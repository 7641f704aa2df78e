#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "arrow/type_fwd.h"

#include "core/io/sink.h"

namespace ballast::io {

// Turns a column of an Arrow output from its plain type back into the one that its source stored.
// It stays plain where that cannot be done. Thread-safe.
class StoredColumn {
 public:
  StoredColumn(const SinkOptions& options, int column);

  const std::shared_ptr<arrow::DataType>& type() const { return type_; }
  bool has_dictionary() const { return dictionary_ != nullptr; }

  // All results share one dictionary, if the type has one.
  absl::StatusOr<std::shared_ptr<arrow::Array>> Restore(
      const std::shared_ptr<arrow::Array>& plain) const;

 private:
  absl::StatusOr<std::shared_ptr<arrow::Array>> LookUp(
      const std::shared_ptr<arrow::Array>& plain) const;

  std::shared_ptr<arrow::DataType> type_;
  std::shared_ptr<arrow::Array> dictionary_;
};

}  // namespace ballast::io
