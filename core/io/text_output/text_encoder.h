#pragma once

#include <memory>

#include "absl/status/statusor.h"

#include "core/io/encoder.h"

namespace ballast::io {

// For every text format.
absl::StatusOr<std::unique_ptr<Encoder>> MakeTextEncoder(const SinkOptions& options);

}  // namespace ballast::io
