#pragma once

#include <string>
#include <string_view>

#include "utf8_validity.h"

namespace ballast::client {

// Text on the wire must be UTF-8, which a file's name need not be.
inline bool IsUtf8(std::string_view text) { return utf8_range::IsStructurallyValid(text); }

// `text`, with '?' for each byte that is not UTF-8.
inline std::string ToUtf8(std::string text) {
  for (size_t at = 0; at < text.size();) {
    at += utf8_range::SpanStructurallyValid(std::string_view(text).substr(at));
    if (at < text.size()) text[at] = '?';
  }
  return text;
}

}  // namespace ballast::client
