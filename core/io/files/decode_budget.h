#pragma once

#include <cstdint>

#include "absl/status/status.h"
#include "arrow/type_fwd.h"

namespace ballast::io {

// Decoders allocate what a file claims to hold. While one of these lives, its thread may take no
// more than `bytes` from pool(), so a damaged file gets an error instead of the machine's memory.
class DecodeBudget {
 public:
  explicit DecodeBudget(int64_t bytes);
  ~DecodeBudget();

  DecodeBudget(const DecodeBudget&) = delete;
  DecodeBudget& operator=(const DecodeBudget&) = delete;

  static arrow::MemoryPool* pool();

 private:
  int64_t outer_limit_;
  int64_t outer_left_;
};

absl::Status BlockTooLarge(int64_t limit);

}  // namespace ballast::io
