#pragma once

#include <memory>
#include <string_view>

#include "absl/status/statusor.h"
#include "arrow/io/type_fwd.h"
#include "arrow/type_fwd.h"

#include "core/io/format.h"

namespace ballast::io {

// The bytes that CompressionOfContent needs, if the file has as many.
inline constexpr int kCompressionMagicBytes = 10;

Compression CompressionOfContent(std::string_view start);

// The contents of one or more compressed frames. Reading fails if they are damaged or cut short.
absl::StatusOr<std::shared_ptr<arrow::io::InputStream>> Decompress(
    Compression compression, std::shared_ptr<arrow::io::InputStream> frames);

// One frame. Frames that follow one another make a valid file.
absl::StatusOr<std::shared_ptr<arrow::Buffer>> Compress(Compression compression,
                                                        const arrow::Buffer& contents);

// Unpacks just the first frames, so that a decompression bomb is refused before any of it is
// parsed.
absl::Status CheckExpansion(Compression compression,
                            const std::shared_ptr<arrow::io::InputStream>& frames);

// The error for contents that exceed StreamLimit.
absl::Status ExpansionError();

}  // namespace ballast::io
