#include "core/io/format.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"

#include "core/io/arff/arff_format.h"
#include "core/io/csv/csv_format.h"
#include "core/io/file_format.h"
#include "core/io/ipc/ipc_format.h"
#include "core/io/json_lines/json_lines_format.h"
#include "core/io/libsvm/libsvm_format.h"
#include "core/io/parquet/parquet_format.h"
#include "core/io/xlsx/xlsx_format.h"

namespace ballast::io {
namespace {

constexpr std::pair<std::string_view, Compression> kCompressionExtensions[] = {
    {".gz", Compression::kGzip},
    {".bz2", Compression::kBzip2},
    {".zst", Compression::kZstd},
    {".zstd", Compression::kZstd},
    {".xz", Compression::kXz}};

// The table of formats. A file is tested against them in this order.
constexpr const FileFormat* kFormats[] = {
    &kParquetFormat,      //
    &kArrowFileFormat,    //
    &kArrowStreamFormat,  //
    &kXlsxFormat,         //
    &kJsonLinesFormat,    //
    &kArffFormat,         //
    &kKeelFormat,         //
    &kLibsvmFormat,       //
    &kCsvFormat,          //
};

}  // namespace

std::span<const FileFormat* const> FileFormats() { return kFormats; }

const FileFormat& Describe(Format format) {
  return **std::ranges::find(kFormats, format, &FileFormat::id);
}

std::string_view FormatName(Format format) { return Describe(format).name; }

bool IsText(Format format) { return Describe(format).has_untyped_cells; }

bool StartsWithSignature(std::string_view start, std::string_view signature) {
  return start.starts_with(signature) && start.size() > signature.size() &&
         absl::ascii_iscntrl(start[signature.size()]) &&
         !absl::ascii_isspace(start[signature.size()]);
}

bool HasExtension(std::string_view name, std::string_view extension) {
  for (const auto& [suffix, compression] : kCompressionExtensions) {
    if (absl::EndsWithIgnoreCase(name, suffix)) name.remove_suffix(suffix.size());
  }
  return absl::EndsWithIgnoreCase(name, extension);
}

std::optional<Format> FormatOfName(std::string_view name) {
  for (const FileFormat* format : kFormats) {
    for (const std::string_view extension : absl::StrSplit(format->extensions, ' ')) {
      if (HasExtension(name, extension)) return format->id;
    }
  }
  return std::nullopt;
}

Compression CompressionOfName(std::string_view name) {
  for (const auto& [extension, compression] : kCompressionExtensions) {
    if (absl::EndsWithIgnoreCase(name, extension)) return compression;
  }
  return Compression::kNone;
}

}  // namespace ballast::io
