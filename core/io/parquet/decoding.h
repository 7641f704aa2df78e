// How the Parquet library is called to read a file.

#pragma once

#include "absl/status/status.h"
#include "parquet/exception.h"
#include "parquet/properties.h"

#include "base/arithmetic.h"
#include "core/io/arrow_status.h"
#include "core/io/files/decode_budget.h"
#include "core/io/files/input.h"

namespace ballast::io {

inline parquet::ReaderProperties ReadingProperties(const Input& input) {
  constexpr int64_t kFileBufferBytes = 64 * kKiB;
  constexpr int64_t kObjectBufferBytes = 4 * kMiB;  // Each read of an object is a request.
  parquet::ReaderProperties properties(DecodeBudget::pool());
  properties.enable_buffered_stream();
  properties.set_buffer_size(input.is_object() ? kObjectBufferBytes : kFileBufferBytes);
  properties.set_page_checksum_verification(true);
  return properties;
}

// Runs Parquet code, which reports some damage by throwing. `function` returns a StatusOr.
template <typename Function>
auto Decoding(const Input& input, const Function& function) -> decltype(function()) {
  constexpr char kDamaged[] = "the Parquet data is truncated or damaged";
  const auto explain = [&](const absl::Status& status) {
    const bool is_explained = status.message().starts_with(kDamaged);  // Calls may nest.
    return absl::IsInvalidArgument(status) && !is_explained ? Within(kDamaged, status) : status;
  };
  try {
    const DecodeBudget budget(input.block_limit());
    auto result = function();
    if (!result.ok()) return explain(result.status());
    return result;
  } catch (const parquet::ParquetStatusException& exception) {
    return explain(FromArrow(exception.status()));
  } catch (const parquet::ParquetException& exception) {
    return explain(absl::InvalidArgumentError(exception.what()));
  }
}

}  // namespace ballast::io
