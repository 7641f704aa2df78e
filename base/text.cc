#include "base/text.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "utf8_validity.h"

namespace ballast {
namespace {

constexpr size_t kLongestQuote = 60;
constexpr std::string_view kByteEscape = "\\x";

void AppendEscaped(std::string_view escape, unsigned char byte, std::string& out) {
  absl::StrAppendFormat(&out, "%s%02X", escape, byte);
}

std::string EscapeInvalid(std::string_view text, std::string_view escape) {
  std::string escaped;
  while (true) {
    const size_t valid = utf8_range::SpanStructurallyValid(text);
    escaped.append(text.substr(0, valid));
    if (valid == text.size()) return escaped;
    AppendEscaped(escape, text[valid], escaped);
    text.remove_prefix(valid + 1);
  }
}

}  // namespace

bool IsUtf8(std::string_view text) { return utf8_range::IsStructurallyValid(text); }

std::string ToUtf8(std::string_view text) { return EscapeInvalid(text, kByteEscape); }

std::string ToUtf8Uri(std::string_view uri) { return EscapeInvalid(uri, "%"); }

std::string Printable(std::string_view text) {
  std::string printable;
  for (const char byte : ToUtf8(text)) {
    if (byte == '\t') {
      printable += "\\t";
    } else if (absl::ascii_iscntrl(byte)) {
      AppendEscaped(kByteEscape, byte, printable);
    } else {
      printable += byte;
    }
  }
  return printable;
}

std::string Quoted(std::string_view text) {
  size_t shown = std::min(text.size(), kLongestQuote);
  while (shown > 0 && shown < text.size() && ContinuesCharacter(text[shown])) --shown;
  return absl::StrCat("'", Printable(text.substr(0, shown)), shown < text.size() ? "...'" : "'");
}

}  // namespace ballast
