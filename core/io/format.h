#pragma once

#include <optional>
#include <string_view>

namespace ballast::io {

// The numbers are those of the API's enum Format. file_format.h describes each format.
enum class Format {
  kCsv = 1,  // Delimited text, whatever the delimiter.
  kParquet = 2,
  kArrowFile = 3,
  kArrowStream = 4,
  kLibsvm = 5,
  kArff = 6,
  kKeel = 7,
  kJsonLines = 8,
  kXlsx = 9,
};

// kZip stands for an archive that holds one table. It is only read.
enum class Compression { kNone, kGzip, kBzip2, kZstd, kXz, kZip };

// "CSV", "Parquet" and so on, for messages.
std::string_view FormatName(Format format);

// Returns whether every cell of the format is written as text, so that its reader decides the
// types.
bool IsText(Format format);

// Returns whether the name ends in `extension`, in any case, before that of a compression.
bool HasExtension(std::string_view name, std::string_view extension);

// What a file name such as "train.csv.xz" says. Extensions that several formats use (.txt, .dat,
// .data) name no format.
std::optional<Format> FormatOfName(std::string_view name);
Compression CompressionOfName(std::string_view name);

}  // namespace ballast::io
