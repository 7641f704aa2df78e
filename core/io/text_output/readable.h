#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "arrow/type_fwd.h"

#include "core/io/sink.h"

namespace ballast::io {

// Turns a column whose stored numbers or bytes mean nothing to a reader into text: UUIDs,
// durations and pandas' periods. Thread-safe.
class ReadableColumn {
 public:
  // Nothing for a column of another kind. InvalidArgument for periods of an unknown frequency.
  static absl::StatusOr<std::optional<ReadableColumn>> Of(const SinkOptions& options, int column);

  // The cells as utf8, with the same nulls.
  absl::StatusOr<std::shared_ptr<arrow::Array>> ToText(const arrow::Array& cells) const;

 private:
  // Set for periods alone.
  std::string (*period_text_)(int64_t count, int last_weekday) = nullptr;
  int last_weekday_ = 0;  // Of a week, from 0 for Sunday.
};

}  // namespace ballast::io
