#include "core/io/detect.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "arrow/buffer.h"
#include "arrow/io/interfaces.h"

#include "base/arithmetic.h"
#include "base/status_macros.h"
#include "core/io/arrow_status.h"
#include "core/io/text/arff_header.h"
#include "core/io/text/encoding.h"
#include "core/io/text/libsvm_parser.h"

namespace ballast::io {
namespace {

constexpr int64_t kSampleBytes = 256 * kKiB;
// Text has fewer control characters than one in this many bytes; compressed data has one in ten.
constexpr int kBytesPerControl = 32;

// How files start that people mistake for tables, and what to do about each.
constexpr std::pair<std::string_view, std::string_view> kForeignFiles[] = {
    {"PK\x03\x04", "a zip archive or an Excel workbook; unpack it, or save the sheet as CSV"},
    {"\xd0\xcf\x11\xe0", "an Excel workbook; save the sheet as CSV"},
    {"\x93NUMPY", "a NumPy array; save it as CSV or Parquet"},
    {"SQLite format", "an SQLite database; export the table as CSV"},
    {"version https://git-lfs", "a Git LFS pointer; fetch the data with `git lfs pull`"},
    {"<!DOCTYPE", "a web page; download the raw data instead"},
    {"<!doctype", "a web page; download the raw data instead"},
    {"<html", "a web page; download the raw data instead"},
    {"<?xml", "XML; convert it to CSV or Parquet"},
    {"{\"", "JSON; convert it to CSV or Parquet"},
    {"[{", "JSON; convert it to CSV or Parquet"},
    {"[\n", "JSON; convert it to CSV or Parquet"},
    {"{\n", "JSON; convert it to CSV or Parquet"}};

std::optional<Format> FormatOfMagic(std::string_view start) {
  // The magic may be a column's name, but then no control character follows it.
  const auto is_binary_after = [&](std::string_view magic) {
    return start.starts_with(magic) && start.size() > magic.size() &&
           absl::ascii_iscntrl(start[magic.size()]) && !absl::ascii_isspace(start[magic.size()]);
  };
  if (is_binary_after("PAR1")) return Format::kParquet;
  if (is_binary_after("ARROW1")) return Format::kArrowFile;
  if (start.starts_with("\xff\xff\xff\xff")) return Format::kArrowStream;
  return std::nullopt;
}

absl::Status CheckIsText(std::string_view text) {
  for (const auto& [magic, advice] : kForeignFiles) {
    if (text.starts_with(magic))
      return absl::InvalidArgumentError(absl::StrCat("this is ", advice));
  }
  const int64_t controls = std::ranges::count_if(
      text, [](char c) { return absl::ascii_iscntrl(c) && !absl::ascii_isspace(c); });
  if (controls <= 1 + text.size() / kBytesPerControl) return absl::OkStatus();
  return absl::InvalidArgumentError(
      "this is binary data, but neither Parquet nor Arrow; the text formats are CSV, LIBSVM, ARFF "
      "and KEEL");
}

Format FormatOfText(std::string_view text, std::optional<Format> named) {
  if (named && named != Format::kCsv && IsText(*named)) return *named;
  if (const std::optional<Format> declared = FormatOfDeclarations(text)) return *declared;
  const bool named_csv = named == Format::kCsv;
  return LooksLikeLibsvm(text, named_csv) ? Format::kLibsvm : Format::kCsv;
}

absl::StatusOr<std::shared_ptr<arrow::Buffer>> Sample(arrow::io::InputStream& stream) {
  return FromArrow(stream.Read(kSampleBytes));
}

}  // namespace

absl::StatusOr<std::optional<Format>> DetectFormat(const Input& input, const ReadOptions& options) {
  ASSIGN_OR_RETURN(const auto stream, input.OpenStream());
  ASSIGN_OR_RETURN(const auto start, Sample(*stream));
  if (const std::optional<Format> proven = FormatOfMagic(std::string_view(*start))) {
    if (!options.format || !IsText(*options.format)) return proven;
    return absl::InvalidArgumentError(
        absl::StrCat("this is ", FormatName(*proven), ", not ", FormatName(*options.format)));
  }
  if (start->size() == 0) return std::nullopt;
  if (options.format && !IsText(*options.format)) return options.format;

  ASSIGN_OR_RETURN(const TextStream text_stream, OpenText(input, options.encoding));
  ASSIGN_OR_RETURN(const auto sample, Sample(*text_stream.text));
  const std::string_view text = absl::StripLeadingAsciiWhitespace(std::string_view(*sample));
  if (text.empty() && sample->size() < kSampleBytes) return std::nullopt;
  if (options.format) return options.format;
  RETURN_IF_ERROR(CheckIsText(text));
  return options.delimiter ? Format::kCsv : FormatOfText(text, FormatOfName(input.name()));
}

}  // namespace ballast::io
