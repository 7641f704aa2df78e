#pragma once

#include <memory>

#include "absl/status/statusor.h"

#include "core/io/encoder.h"

namespace ballast::io {

// An Arrow file or stream, with a batch for each block.
absl::StatusOr<std::unique_ptr<Encoder>> MakeIpcEncoder(const SinkOptions& options);

}  // namespace ballast::io
