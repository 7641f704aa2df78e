#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "arrow/io/interfaces.h"
#include "arrow/result.h"

namespace ballast::io {

// An Arrow input stream for which a subclass supplies only the bytes.
class ByteStream : public arrow::io::InputStream {
 public:
  // Both return less than was asked for only at the end.
  arrow::Result<int64_t> Read(int64_t bytes, void* out) final;
  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(int64_t bytes) final;

  arrow::Result<int64_t> Tell() const final { return position_; }
  arrow::Status Close() final { return arrow::Status::OK(); }
  bool closed() const final { return false; }

 private:
  // Puts the next bytes at the start of `out`, which is not empty, and counts them: 0 at the end.
  virtual absl::StatusOr<int64_t> Produce(std::span<uint8_t> out) = 0;
  // The next `bytes`, or all that are left, if they need no copy. Otherwise null, and none are
  // taken.
  virtual absl::StatusOr<std::shared_ptr<arrow::Buffer>> Lend(int64_t /*bytes*/) { return nullptr; }

  int64_t position_ = 0;
};

// A stream whose subclass makes the bytes in pieces of any size.
class PieceStream : public ByteStream {
 private:
  // Puts the next bytes, if there are any, in `piece`, which is empty. Returns false if they are
  // the last.
  virtual absl::StatusOr<bool> NextPiece(std::string& piece) = 0;

  absl::StatusOr<int64_t> Produce(std::span<uint8_t> out) final;

  std::string piece_;
  size_t taken_ = 0;
  bool has_more_ = true;
};

}  // namespace ballast::io
