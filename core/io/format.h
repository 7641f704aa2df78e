#pragma once

#include <optional>
#include <string_view>

namespace ballast::io {

enum class Format {
  kCsv,  // Delimited text, whatever the delimiter.
  kParquet,
  kArrowFile,
  kArrowStream,
  kLibsvm,
  kArff,
  kKeel,
};

enum class Compression { kNone, kGzip, kBzip2, kZstd, kXz };

// "CSV", "Parquet" and so on, for messages.
std::string_view FormatName(Format format);

bool IsText(Format format);

// Whether the name ends in `extension`, in any case, before that of a compression.
bool HasExtension(std::string_view name, std::string_view extension);

// What a file name such as "train.csv.xz" says. Extensions that several formats use (.txt, .dat,
// .data) name no format.
std::optional<Format> FormatOfName(std::string_view name);
Compression CompressionOfName(std::string_view name);

}  // namespace ballast::io
