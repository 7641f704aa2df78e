#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

#include "base/arithmetic.h"

// What a table may hold. docs/reference/data.md lists the same figures.
namespace ballast::io {

// One record of text, and the header of an ARFF or KEEL file.
inline constexpr int64_t kMaxRecordBytes = 64 * kMiB;
inline constexpr int kMaxColumns = 100'000;
// One less than the largest size that a vector can state.
inline constexpr int32_t kMaxVectorIndex = std::numeric_limits<int32_t>::max() - 1;
// Lists and structs within one another.
inline constexpr int kMaxNesting = 32;
// What has to be decompressed in one piece: a batch of Arrow or Parquet, the dictionary of xz, or a
// whole Parquet or Arrow file that was compressed from outside.
inline constexpr int64_t kMaxBlockBytes = 2 * kGiB;
// How many times its own size a file may unpack to: as a stream, once it has given
// kFreeStreamBytes, and in one block, once that passes kFreeBlockBytes.
inline constexpr int64_t kMaxExpansion = 1000;
inline constexpr int64_t kFreeStreamBytes = 32 * kMiB;
inline constexpr int64_t kFreeBlockBytes = 256 * kMiB;

// The most that a stream may give for that many stored bytes.
inline constexpr int64_t StreamLimit(int64_t stored_bytes) {
  return std::max(kFreeStreamBytes, kMaxExpansion * stored_bytes);
}

}  // namespace ballast::io
