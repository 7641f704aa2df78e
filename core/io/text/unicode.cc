#include "core/io/text/unicode.h"

#include <utf8proc.h>

#include <cstdlib>
#include <memory>

#include "absl/strings/ascii.h"

namespace ballast::io {
namespace {

const utf8proc_uint8_t* BytesOf(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

std::string Map(std::string_view text, int more_options) {
  const auto options = static_cast<utf8proc_option_t>(
      UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_IGNORE | more_options);
  utf8proc_uint8_t* bytes = nullptr;
  const utf8proc_ssize_t size = utf8proc_map(BytesOf(text), std::ssize(text), &bytes, options);
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> owner(bytes, std::free);
  if (size < 0) return std::string(text);
  return std::string(absl::StripAsciiWhitespace(
      std::string_view(reinterpret_cast<const char*>(bytes), static_cast<size_t>(size))));
}

}  // namespace

std::string Normalized(std::string_view text) { return Map(text, 0); }

std::string Folded(std::string_view text) { return Map(text, UTF8PROC_CASEFOLD); }

bool IsCurrencySymbol(std::string_view text) {
  utf8proc_int32_t point = 0;
  return !text.empty() &&
         utf8proc_iterate(BytesOf(text), std::ssize(text), &point) == std::ssize(text) &&
         utf8proc_category(point) == UTF8PROC_CATEGORY_SC;
}

}  // namespace ballast::io
