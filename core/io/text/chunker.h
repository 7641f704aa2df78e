#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "arrow/buffer.h"
#include "arrow/io/type_fwd.h"

#include "core/io/text/records.h"

namespace ballast::io {

// Cuts a stream of text into chunks of whole records.
class Chunker {
 public:
  explicit Chunker(std::shared_ptr<arrow::io::InputStream> text) : text_(std::move(text)) {}

  // The whole lines among the next `bytes`, or all that is left if that is less, without taking
  // them. Valid until the next call.
  absl::StatusOr<std::string_view> Peek(int64_t bytes);
  // Returns whether the stream has no more than has been peeked at.
  bool exhausted() const { return exhausted_; }
  // Drops bytes that have been peeked at. Returns false, and drops none, if there are fewer.
  bool Skip(int64_t bytes);

  // About `bytes`, or one record if that is longer; empty at the end. OutOfRange for a record over
  // the limit.
  absl::StatusOr<std::shared_ptr<arrow::Buffer>> Next(int64_t bytes, const Syntax& syntax);

 private:
  // Reads until `bytes` are pending or the stream ends.
  absl::Status Fill(int64_t bytes);

  std::shared_ptr<arrow::io::InputStream> text_;
  std::shared_ptr<arrow::Buffer> pending_ = arrow::Buffer::FromString("");
  bool exhausted_ = false;
};

}  // namespace ballast::io
