#include "core/io/spelling.h"

#include <cmath>
#include <cstdint>

#include "core/io/reader.h"
#include "core/io/text/style.h"

namespace ballast::io {

std::optional<std::string> SpellingOf(const Source& source, int column, double number) {
  const TextStyle* text = source.info().text.get();
  if (text == nullptr || column >= std::ssize(text->columns)) return std::nullopt;
  const CellStyle& style = text->columns[column];
  if (const std::string* spelling = style.spellings.Find(number)) return *spelling;
  if (style.marks_whole || number != std::trunc(number) || std::abs(number) > 0x1p53) {
    return std::nullopt;
  }
  return std::to_string(static_cast<int64_t>(number));
}

}  // namespace ballast::io
