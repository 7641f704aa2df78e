#include "core/io/json_lines/json_structure.h"

#include <limits>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "arrow/buffer.h"

#include "base/status_macros.h"
#include "base/text.h"
#include "core/io/arrow_status.h"
#include "core/io/files/byte_stream.h"
#include "core/io/limits.h"

namespace ballast::io {
namespace {

// Counts the brackets that are open, a character at a time.
class Nesting {
 public:
  void Take(char c) {
    if (in_string_) {
      if (!is_escaped_ && c == '"') in_string_ = false;
      is_escaped_ = !is_escaped_ && c == '\\';
    } else {
      in_string_ = c == '"';
      depth_ += (c == '{' || c == '[') - (c == '}' || c == ']');
    }
  }

  int64_t depth() const { return depth_; }
  bool in_string() const { return in_string_; }

 private:
  int64_t depth_ = 0;
  bool in_string_ = false;
  bool is_escaped_ = false;
};

class ArrayStream final : public PieceStream {
 public:
  explicit ArrayStream(std::shared_ptr<arrow::io::InputStream> text) : text_(std::move(text)) {}

 private:
  absl::StatusOr<bool> NextPiece(std::string& out) override {
    ASSIGN_OR_RETURN(const auto piece, FromArrow(text_->Read(kMiB)));
    for (const char c : std::string_view(*piece)) {
      if (!nesting_.in_string() && absl::ascii_isspace(c)) {
        // One blank is kept within a row, so that "1 2" does not become a number.
        if (nesting_.depth() > 1 && !std::exchange(follows_blank_, true)) out += ' ';
        continue;
      }
      follows_blank_ = false;
      if (is_closed_) return Malformed("text follows the end of the array");
      const bool is_between_rows = nesting_.depth() == 1 && !nesting_.in_string();
      const bool opens = nesting_.depth() == 0;
      nesting_.Take(c);
      is_closed_ = nesting_.depth() <= 0;
      if (!opens) out += is_between_rows && (c == ',' || c == ']') ? '\n' : c;
    }
    if (piece->size() == 0 && !is_closed_) return Malformed("the array is not closed");
    return piece->size() > 0;
  }

  static absl::Status Malformed(std::string_view how) {
    return absl::InvalidArgumentError(
        absl::StrCat(how, "; JSON must be one array of objects, or have an object on each line"));
  }

  const std::shared_ptr<arrow::io::InputStream> text_;
  Nesting nesting_;
  bool follows_blank_ = false;
  bool is_closed_ = false;
};

class ObjectStream final : public PieceStream {
 public:
  explicit ObjectStream(std::shared_ptr<arrow::io::InputStream> text) : text_(std::move(text)) {}

 private:
  absl::StatusOr<bool> NextPiece(std::string& out) override {
    ASSIGN_OR_RETURN(const auto piece, FromArrow(text_->Read(kMiB)));
    for (const char c : std::string_view(*piece)) {
      nesting_.Take(c);
      const bool is_within_row = nesting_.depth() > 0 && !nesting_.in_string();
      out += is_within_row && absl::ascii_isspace(c) ? ' ' : c;
    }
    return piece->size() > 0;
  }

  const std::shared_ptr<arrow::io::InputStream> text_;
  Nesting nesting_;
};

// Takes the text that follows a colon. Arrow reads an integer that is too large for int64 as a
// float64, which would change the last digits of an identifier.
absl::Status CheckIntegerFits(std::string_view value) {
  constexpr size_t kFloatDigits = std::numeric_limits<double>::max_digits10;
  value = absl::StripLeadingAsciiWhitespace(value);
  const std::string_view number = value.substr(0, value.find_first_not_of("-+.0123456789eE"));
  int64_t integer = 0;
  if (number.size() <= kFloatDigits || number.find_first_of(".eE") != std::string_view::npos ||
      absl::SimpleAtoi(number, &integer) || number.find_last_not_of('0') < kFloatDigits) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      absl::StrCat("the integer ", Quoted(number),
                   " is too large to be read exactly; write that key's values as strings"));
}

}  // namespace

absl::StatusOr<int64_t> CountKeys(std::string_view line) {
  line = absl::StripAsciiWhitespace(line);
  Nesting nesting;
  size_t taken = 0;
  int64_t keys = 0;
  if (line.starts_with('{')) {
    do {
      if (line[taken] == ':' && !nesting.in_string()) {
        keys += nesting.depth() == 1;
        RETURN_IF_ERROR(CheckIntegerFits(line.substr(taken + 1)));
      }
      nesting.Take(line[taken++]);
      if (nesting.depth() > kMaxNesting) {
        return absl::OutOfRangeError(
            absl::StrCat("lists and objects nest more deeply than the limit of ", kMaxNesting));
      }
    } while (taken < line.size() && nesting.depth() > 0);
  }
  if (taken == line.size() && nesting.depth() == 0) return keys;
  return absl::InvalidArgumentError(absl::StrCat(
      Quoted(line),
      " is not one JSON object; each row must be an object, on a line of its own or in one array, "
      "as pandas writes with orient='records'"));
}

void CollectKeys(std::string_view line, absl::flat_hash_set<std::string_view>& keys) {
  Nesting nesting;
  size_t string_start = 0;
  for (size_t at = 0; at < line.size(); nesting.Take(line[at++])) {
    if (nesting.in_string()) continue;
    if (line[at] == '"') string_start = at;
    if (line[at] == ':') keys.insert(line.substr(string_start, at - string_start));
  }
}

std::shared_ptr<arrow::io::InputStream> ArrayAsLines(std::shared_ptr<arrow::io::InputStream> text) {
  return std::make_shared<ArrayStream>(std::move(text));
}

std::shared_ptr<arrow::io::InputStream> ObjectsAsLines(
    std::shared_ptr<arrow::io::InputStream> text) {
  return std::make_shared<ObjectStream>(std::move(text));
}

}  // namespace ballast::io
