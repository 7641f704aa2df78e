#pragma once

#include <optional>

#include "absl/status/statusor.h"

#include "core/io/files/input.h"
#include "core/io/format.h"
#include "core/io/read_options.h"

namespace ballast::io {

// The format of a part: the one in `options`, else what its content proves, else what its name
// says, else what its content suggests. Unset if the part is blank. InvalidArgument for content
// that is no table, or that the format asked for cannot be.
absl::StatusOr<std::optional<Format>> DetectFormat(const Input& input, const ReadOptions& options);

}  // namespace ballast::io
