#include "server/jobs/wire_text.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "utf8_validity.h"

namespace ballast::server {
namespace {

constexpr std::string_view kEllipsis = " ... ";
constexpr size_t kKeptBytes = (kMaxWireTextBytes - kEllipsis.size()) / 2;  // At each end.

bool ContinuesCharacter(char byte) { return (byte & 0xC0) == 0x80; }

std::string Escaped(std::string_view text) {
  std::string escaped;
  while (true) {
    const size_t valid = utf8_range::SpanStructurallyValid(text);
    escaped.append(text.substr(0, valid));
    if (valid == text.size()) return escaped;
    absl::StrAppendFormat(&escaped, "\\x%02X", static_cast<unsigned char>(text[valid]));
    text.remove_prefix(valid + 1);
  }
}

}  // namespace

std::string WireText(std::string_view text) {
  std::string escaped = Escaped(text);
  if (escaped.size() <= kMaxWireTextBytes) return escaped;
  size_t head = kKeptBytes;
  size_t tail = escaped.size() - kKeptBytes;
  while (ContinuesCharacter(escaped[head])) --head;
  while (ContinuesCharacter(escaped[tail])) ++tail;
  return absl::StrCat(escaped.substr(0, head), kEllipsis, escaped.substr(tail));
}

}  // namespace ballast::server
