#include "core/runtime/memory.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/memory_tracker.h"

namespace ballast {

int64_t MatrixBytes(const kernels::MatrixView& matrix) {
  const int64_t values = matrix.stored_values() * matrix.value_bytes();
  if (!matrix.sparse()) return values;
  return values + matrix.stored_values() * int64_t{sizeof(int32_t)} +
         matrix.rows * int64_t{sizeof(int64_t)};
}

int64_t MemoryShare(const Runtime& runtime, MemoryUse use) {
  const int64_t limit = runtime.host_memory_limit();
  switch (use) {
    case MemoryUse::kDecodedBlock:
      return std::max(limit / 4, 64 * kMiB);  // Ordinary files need this much.
    case MemoryUse::kModelFile:
    case MemoryUse::kTrainingTable:
      return limit / 4;
    case MemoryUse::kFolds:
      return std::min(limit / 4, kGiB);  // More would fill no device any better.
    case MemoryUse::kSearchBlock:
      return std::min(limit / 4, 256 * kMiB);
    case MemoryUse::kPredictionBlock:
    case MemoryUse::kEvaluationSample:
      return std::min(limit / 8, 256 * kMiB);
  }
  return 0;
}

absl::Status ReserveMemory(Runtime& runtime, double bytes, std::string_view what,
                           std::string_view advice) {
  const int64_t limit = runtime.host_memory_limit();
  if (bytes <= limit) return runtime.ReserveHostMemory(bytes);
  return MemoryLimitError(bytes, limit, what, advice);
}

}  // namespace ballast
