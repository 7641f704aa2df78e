#pragma once

#include <cstdint>
#include <memory>

#include "arrow/buffer.h"
#include "arrow/io/interfaces.h"
#include "arrow/result.h"

namespace ballast::io {

// An Arrow file for which a subclass supplies only ReadAt and GetSize.
class PositionedFile : public arrow::io::RandomAccessFile {
 public:
  arrow::Result<int64_t> Read(int64_t bytes, void* out) final {
    ARROW_ASSIGN_OR_RAISE(const int64_t read, ReadAt(position_, bytes, out));
    position_ += read;
    return read;
  }

  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(int64_t bytes) final {
    ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::Buffer> read, ReadAt(position_, bytes));
    position_ += read->size();
    return read;
  }

  arrow::Status Seek(int64_t position) final {
    position_ = position;
    return arrow::Status::OK();
  }

  arrow::Result<int64_t> Tell() const final { return position_; }
  arrow::Status Close() final { return arrow::Status::OK(); }
  bool closed() const final { return false; }

 protected:
  // A damaged file may point anywhere, which is no fault of the place where it is stored.
  arrow::Status CheckRange(int64_t position, int64_t bytes) {
    ARROW_ASSIGN_OR_RAISE(const int64_t size, GetSize());
    if (position >= 0 && position <= size && bytes >= 0) return arrow::Status::OK();
    return arrow::Status::Invalid("an offset lies outside the file");
  }

 private:
  int64_t position_ = 0;
};

}  // namespace ballast::io
