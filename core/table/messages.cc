#include "core/table/messages.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace ballast::table {
namespace {

constexpr size_t kLongestQuote = 60;
constexpr size_t kLongestList = 24;

bool ContinuesCharacter(char byte) { return (byte & 0xC0) == 0x80; }

}  // namespace

std::string Quoted(std::string_view text) {
  size_t shown = std::min(text.size(), kLongestQuote);
  while (shown > 0 && shown < text.size() && ContinuesCharacter(text[shown])) --shown;
  std::string quoted = "\"";
  for (const char byte : text.substr(0, shown)) {
    if (static_cast<unsigned char>(byte) < ' ') {
      absl::StrAppendFormat(&quoted, "\\x%02x", byte);
    } else {
      quoted += byte;
    }
  }
  return absl::StrCat(quoted, shown < text.size() ? "...\"" : "\"");
}

std::string ListOf(std::span<const std::string> names) {
  const size_t shown = std::min(names.size(), kLongestList);
  std::string list;
  for (size_t i = 0; i < shown; ++i) absl::StrAppend(&list, i > 0 ? ", " : "", Quoted(names[i]));
  if (shown < names.size()) absl::StrAppend(&list, " and ", names.size() - shown, " more");
  return list;
}

std::string Count(int64_t count, std::string_view noun) {
  return absl::StrCat(count, " ", noun, count == 1 ? "" : "s");
}

}  // namespace ballast::table
