#include "core/io/text/encoding.h"

#include <iconv.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "arrow/buffer.h"

#include "base/arithmetic.h"
#include "base/status_macros.h"
#include "base/text.h"
#include "core/io/arrow_status.h"
#include "core/io/files/byte_stream.h"
#include "core/io/text/records.h"

namespace ballast::io {
namespace {

using namespace std::string_view_literals;

constexpr int64_t kReadBytes = 64 * kKiB;

// The mark of UTF-32LE starts with that of UTF-16LE, so it comes first.
constexpr std::pair<std::string_view, std::string_view> kByteOrderMarks[] = {
    {"\xff\xfe\0\0"sv, "utf-32le"},
    {"\0\0\xfe\xff"sv, "utf-32be"},
    {"\xff\xfe", "utf-16le"},
    {"\xfe\xff", "utf-16be"},
    {kByteOrderMark, kUtf8}};

using Converter = std::unique_ptr<std::remove_pointer_t<iconv_t>, decltype(&iconv_close)>;

enum class Direction { kToUtf8, kFromUtf8 };

absl::StatusOr<Converter> OpenConverter(const std::string& encoding, Direction direction) {
  const iconv_t converter = direction == Direction::kToUtf8 ? iconv_open("UTF-8", encoding.c_str())
                                                            : iconv_open(encoding.c_str(), "UTF-8");
  if (reinterpret_cast<intptr_t>(converter) != -1) {
    Converter owned(converter, iconv_close);
    // A suffix such as //IGNORE would have iconv drop or replace characters in silence.
    if (!absl::StrContains(encoding, '/')) return owned;
  }
  return absl::InvalidArgumentError(
      absl::StrCat("there is no encoding named ", Quoted(encoding),
                   "; `encoding` takes the names of iconv, such as windows-1252, latin1, "
                   "shift_jis, gbk and utf-16le"));
}

// Appends to `out` as much of `in` as can be converted, and removes that much from `in`. Returns 0,
// EINVAL if the rest is an incomplete character, or EILSEQ. A null `in` flushes the converter.
int Convert(const Converter& converter, std::string_view* in, std::string& out) {
  char* next = in ? const_cast<char*>(in->data()) : nullptr;
  size_t left = in ? in->size() : 0;
  int error = E2BIG;
  while (error == E2BIG) {
    size_t room = 2 * left + 64;
    out.resize(out.size() + room);
    char* end = &out[out.size() - room];
    const size_t result = iconv(converter.get(), in ? &next : nullptr, &left, &end, &room);
    error = result == static_cast<size_t>(-1) ? errno : 0;
    out.resize(out.size() - room);
  }
  if (in) in->remove_prefix(in->size() - left);
  return error;
}

class DecodingStream final : public PieceStream {
 public:
  DecodingStream(std::shared_ptr<arrow::io::InputStream> bytes, Converter converter,
                 std::string encoding)
      : bytes_(std::move(bytes)),
        converter_(std::move(converter)),
        encoding_(std::move(encoding)) {}

 private:
  absl::StatusOr<bool> NextPiece(std::string& text) override {
    ASSIGN_OR_RETURN(const auto more, FromArrow(bytes_->Read(kReadBytes)));
    const bool is_last = more->size() < kReadBytes;
    pending_ += std::string_view(*more);
    std::string_view rest = pending_;
    text = std::exchange(held_returns_, {});
    const int error = Convert(converter_, &rest, text);
    pending_.erase(0, pending_.size() - rest.size());
    if (error == EILSEQ || (is_last && error != 0)) {
      return UndecodableError(1 + lines_ + CountLineEndings(text, {}), encoding_);
    }
    if (is_last) Convert(converter_, nullptr, text);
    // A line ending that two pieces shared would be counted twice.
    while (!is_last && text.ends_with('\r') && held_returns_.size() < 2) {
      held_returns_ += '\r';
      text.pop_back();
    }
    lines_ += CountLineEndings(text, {});
    return !is_last;
  }

  const std::shared_ptr<arrow::io::InputStream> bytes_;
  const Converter converter_;
  const std::string encoding_;
  std::string pending_;  // The start of a character.
  std::string held_returns_;
  int64_t lines_ = 0;
};

}  // namespace

absl::StatusOr<TextStream> OpenText(const Input& input, std::string_view stated) {
  ASSIGN_OR_RETURN(const auto probe, input.OpenStream());
  ASSIGN_OR_RETURN(const auto start, FromArrow(probe->Read(kByteOrderMarks[0].first.size())));
  const bool says_utf8 = stated.empty() || absl::EqualsIgnoreCase(stated, kUtf8) ||
                         absl::EqualsIgnoreCase(stated, "utf8");
  TextStream stream = {.encoding = std::string(says_utf8 ? kUtf8 : stated)};
  ASSIGN_OR_RETURN(stream.text, input.OpenStream());
  for (const auto& [mark, encoding] : kByteOrderMarks) {
    if (!std::string_view(*start).starts_with(mark)) continue;
    RETURN_IF_ERROR(FromArrow(stream.text->Advance(mark.size())));
    stream.encoding = encoding;
    stream.has_mark = true;
    break;
  }
  if (stream.encoding != kUtf8) {
    ASSIGN_OR_RETURN(Converter converter, OpenConverter(stream.encoding, Direction::kToUtf8));
    stream.text =
        std::make_shared<DecodingStream>(stream.text, std::move(converter), stream.encoding);
  } else if (input.compression() == Compression::kNone) {
    stream.file_offset = stream.has_mark ? kByteOrderMark.size() : 0;
  }
  return stream;
}

absl::StatusOr<std::string> EncodeText(std::string_view text, const std::string& encoding) {
  ASSIGN_OR_RETURN(const Converter converter, OpenConverter(encoding, Direction::kFromUtf8));
  // An encoding such as UTF-16 puts a mark before its first character, which must not recur.
  std::string bytes;
  std::string_view first = "\n";
  Convert(converter, &first, bytes);
  bytes.clear();
  if (Convert(converter, &text, bytes) != 0) {
    const auto end = std::find_if_not(text.begin() + 1, text.end(), ContinuesCharacter);
    return absl::InvalidArgumentError(
        absl::StrCat("the output keeps its input's encoding, ", encoding, ", which cannot hold ",
                     Quoted({text.begin(), end}),
                     "; write another format, such as Parquet, or convert the input to UTF-8"));
  }
  Convert(converter, nullptr, bytes);
  return bytes;
}

absl::Status UndecodableError(int64_t line, std::string_view encoding) {
  return absl::InvalidArgumentError(absl::StrCat(
      "line ", line, " has bytes that are not valid ", encoding == kUtf8 ? "UTF-8" : encoding,
      "; correct the line, or name the file's encoding with `encoding`",
      encoding == kUtf8 ? ", such as windows-1252, windows-1251, shift_jis or gbk" : ""));
}

}  // namespace ballast::io
