#include "core/io/detect.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "arrow/buffer.h"
#include "arrow/io/interfaces.h"

#include "base/arithmetic.h"
#include "base/parts_folder.h"
#include "base/status_macros.h"
#include "core/io/arrow_status.h"
#include "core/io/file_format.h"
#include "core/io/text/encoding.h"

namespace ballast::io {
namespace {

constexpr int64_t kSampleBytes = 256 * kKiB;
// Text has fewer control characters than one in this many bytes; compressed data has one in ten.
constexpr int kBytesPerControl = 32;

// How files start that people mistake for tables, and what to do about each.
constexpr std::pair<std::string_view, std::string_view> kForeignFiles[] = {
    {"\xd0\xcf\x11\xe0",
     "an old or encrypted Excel workbook; save it as .xlsx without a password, or as CSV"},
    {"\x93NUMPY", "a NumPy array; save it as CSV or Parquet"},
    {"SQLite format", "an SQLite database; export the table as CSV"},
    {"version https://git-lfs", "a Git LFS pointer; fetch the data with `git lfs pull`"},
    {"<!DOCTYPE", "a web page; download the raw data instead"},
    {"<!doctype", "a web page; download the raw data instead"},
    {"<html", "a web page; download the raw data instead"},
    {"<?xml", "XML; convert it to CSV or Parquet"},
    {kIncompleteText,
     "the marker of a folder that is incomplete; run the job that writes it again"}};

// The first format, of lines or not, that recognises a file.
std::optional<Format> Recognize(bool has_lines, std::string_view start, bool named_csv = false) {
  for (const FileFormat* format : FileFormats()) {
    if (format->has_lines() == has_lines && format->recognizes(start, named_csv)) return format->id;
  }
  return std::nullopt;
}

// UTF-16 and UTF-32 pass for UTF-8 in which most characters are NUL. Only the first line is judged,
// so that a table is still read once rows have been added to it.
absl::Status CheckIsNotWide(std::string_view text) {
  text = text.substr(0, text.find_first_of("\r\n"));
  const int64_t nuls = std::ranges::count(text, '\0');
  if (nuls == 0 || 4 * nuls < text.size()) return absl::OkStatus();
  return absl::InvalidArgumentError(
      "line 1: this is binary data, or text in UTF-16 or UTF-32 without a byte-order mark; for "
      "such text, name the encoding, as in `encoding=utf-16le`");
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
      "this is binary data in no format that Ballast reads; convert it to CSV or Parquet");
}

Format FormatOfText(std::string_view text, std::optional<Format> named) {
  if (named && named != Format::kCsv && Describe(*named).has_lines()) return *named;
  return Recognize(/*has_lines=*/true, text, named == Format::kCsv).value_or(Format::kCsv);
}

absl::StatusOr<std::shared_ptr<arrow::Buffer>> ReadStart(arrow::io::InputStream& stream) {
  return FromArrow(stream.Read(kSampleBytes));
}

}  // namespace

absl::StatusOr<std::optional<Format>> DetectFormat(const Input& input, const ReadOptions& options) {
  ASSIGN_OR_RETURN(const auto stream, input.OpenStream());
  ASSIGN_OR_RETURN(const auto start, ReadStart(*stream));
  if (const std::optional<Format> proven =
          Recognize(/*has_lines=*/false, std::string_view(*start))) {
    if (!options.format || !Describe(*options.format).has_lines()) return proven;
    return absl::InvalidArgumentError(
        absl::StrCat("this is ", FormatName(*proven), ", not ", FormatName(*options.format)));
  }
  if (start->size() == 0) return std::nullopt;
  if (options.format && !Describe(*options.format).has_lines()) return options.format;

  ASSIGN_OR_RETURN(const TextStream text_stream, OpenText(input, options.encoding));
  ASSIGN_OR_RETURN(const auto sample, ReadStart(*text_stream.text));
  const std::string_view text = absl::StripLeadingAsciiWhitespace(std::string_view(*sample));
  if (text.empty() && sample->size() < kSampleBytes) return std::nullopt;
  if (options.encoding.empty() && !text_stream.has_mark) RETURN_IF_ERROR(CheckIsNotWide(text));
  if (options.format) return options.format;
  RETURN_IF_ERROR(CheckIsText(text));
  return options.delimiter ? Format::kCsv : FormatOfText(text, FormatOfName(input.contents_name()));
}

}  // namespace ballast::io
