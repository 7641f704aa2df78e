#pragma once

#include <memory>

#include "absl/status/statusor.h"

#include "core/io/encoder.h"

namespace ballast::io {

// Parquet with Snappy, with a row group for each block.
absl::StatusOr<std::unique_ptr<Encoder>> MakeParquetEncoder(const SinkOptions& options);

}  // namespace ballast::io
