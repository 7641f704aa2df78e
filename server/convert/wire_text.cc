#include "server/convert/wire_text.h"

#include "absl/strings/str_cat.h"

#include "base/text.h"

namespace ballast::server {
namespace {

constexpr std::string_view kEllipsis = " ... ";
constexpr size_t kKeptBytes = (kMaxWireTextBytes - kEllipsis.size()) / 2;  // At each end.

}  // namespace

std::string WireText(std::string_view text) {
  std::string escaped = ToUtf8(text);
  if (escaped.size() <= kMaxWireTextBytes) return escaped;
  size_t head = kKeptBytes;
  size_t tail = escaped.size() - kKeptBytes;
  while (ContinuesCharacter(escaped[head])) --head;
  while (ContinuesCharacter(escaped[tail])) ++tail;
  return absl::StrCat(escaped.substr(0, head), kEllipsis, escaped.substr(tail));
}

}  // namespace ballast::server
