#pragma once

#include <memory>

#include "absl/status/statusor.h"

#include "core/io/text_output/line_writer.h"

namespace ballast::io {

// Writes each row as one JSON object, as FileFormat::make_writer describes. A missing cell, a NaN
// and an infinity become null, a vector becomes a list of all its elements, and dates become text.
// Returns InvalidArgument for a column that JSON cannot hold, or for a name that repeats.
absl::StatusOr<std::unique_ptr<LineWriter>> MakeJsonWriter(const SinkOptions& options,
                                                           const TextStyle& style, bool continues);

}  // namespace ballast::io
