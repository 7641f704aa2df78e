#pragma once

#include <string_view>

#include "absl/status/statusor.h"

#include "core/io/csv/layout.h"
#include "core/io/read_options.h"

namespace ballast::io {

// Guesses the syntax, the header and what stands above it from the first lines of delimited text.
absl::StatusOr<Layout> DetectLayout(std::string_view head, const ReadOptions& options);

}  // namespace ballast::io
