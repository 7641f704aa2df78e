#include "core/io/format.h"

#include <utility>

#include "absl/strings/match.h"

namespace ballast::io {
namespace {

constexpr std::pair<std::string_view, Compression> kCompressionExtensions[] = {
    {".gz", Compression::kGzip},
    {".bz2", Compression::kBzip2},
    {".zst", Compression::kZstd},
    {".zstd", Compression::kZstd},
    {".xz", Compression::kXz}};

constexpr std::pair<std::string_view, Format> kFormatExtensions[] = {
    {".csv", Format::kCsv},
    {".tsv", Format::kCsv},
    {".parquet", Format::kParquet},
    {".pq", Format::kParquet},
    {".arrow", Format::kArrowFile},
    {".feather", Format::kArrowFile},
    {".arrows", Format::kArrowStream},
    {".libsvm", Format::kLibsvm},
    {".svm", Format::kLibsvm},
    {".svmlight", Format::kLibsvm},
    {".arff", Format::kArff},
    {".keel", Format::kKeel}};

}  // namespace

std::string_view FormatName(Format format) {
  switch (format) {
    case Format::kCsv:
      return "CSV";
    case Format::kParquet:
      return "Parquet";
    case Format::kArrowFile:
      return "Arrow";
    case Format::kArrowStream:
      return "Arrow stream";
    case Format::kLibsvm:
      return "LIBSVM";
    case Format::kArff:
      return "ARFF";
    case Format::kKeel:
      return "KEEL";
  }
  return "";
}

bool IsText(Format format) {
  return format != Format::kParquet && format != Format::kArrowFile &&
         format != Format::kArrowStream;
}

bool HasExtension(std::string_view name, std::string_view extension) {
  for (const auto& [suffix, compression] : kCompressionExtensions) {
    if (absl::EndsWithIgnoreCase(name, suffix)) name.remove_suffix(suffix.size());
  }
  return absl::EndsWithIgnoreCase(name, extension);
}

std::optional<Format> FormatOfName(std::string_view name) {
  for (const auto& [extension, format] : kFormatExtensions) {
    if (HasExtension(name, extension)) return format;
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
