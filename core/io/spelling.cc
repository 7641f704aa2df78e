#include "core/io/spelling.h"

#include <cmath>
#include <cstdint>

#include "absl/strings/str_cat.h"
#include "arrow/type.h"

#include "base/text.h"
#include "core/io/reader.h"
#include "core/io/text/style.h"

namespace ballast::io {
namespace {

const CellStyle* StyleOf(const Source& source, int column) {
  const TextStyle* text = source.info().stored_text.get();
  return text == nullptr || column >= std::ssize(text->columns) ? nullptr : &text->columns[column];
}

}  // namespace

std::optional<std::string> SpellingOf(const Source& source, int column, double number) {
  const CellStyle* style = StyleOf(source, column);
  if (style == nullptr) return std::nullopt;
  if (const std::string* spelling = style->spellings.Find(number)) return *spelling;
  if (style->marks_whole || number != std::trunc(number) || std::abs(number) > 0x1p53) {
    return std::nullopt;
  }
  return std::to_string(static_cast<int64_t>(number));
}

std::optional<std::string> SynonymWarning(const Source& source, int column) {
  const CellStyle* style = StyleOf(source, column);
  if (style == nullptr || !style->synonyms) return std::nullopt;
  return absl::StrCat(
      "the labels ", Quoted(style->synonyms->first), " and ", Quoted(style->synonyms->second),
      " are one number, and count as one class; if they are two, pass --text-columns ",
      Quoted(source.schema()->field(column)->name()));
}

}  // namespace ballast::io
