#pragma once

#include <cstdint>

#include "arrow/type_fwd.h"

#include "core/io/limits.h"

namespace ballast::io {

// Decoders allocate what a file claims to hold. While one of these lives, its thread may take no
// more than `bytes` from pool(), so a damaged file gets an error instead of the machine's memory.
class DecodeBudget {
 public:
  explicit DecodeBudget(int64_t bytes = kMaxBlockBytes);
  ~DecodeBudget();

  DecodeBudget(const DecodeBudget&) = delete;
  DecodeBudget& operator=(const DecodeBudget&) = delete;

  static arrow::MemoryPool* pool();

 private:
  int64_t outer_;
};

}  // namespace ballast::io
