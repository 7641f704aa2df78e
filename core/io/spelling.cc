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

absl::Status CheckLabelSpellings(const Source& source, int column) {
  const CellStyle* style = StyleOf(source, column);
  if (style == nullptr || source.exact_text()) return absl::OkStatus();
  const std::string name = Quoted(source.schema()->field(column)->name());
  if (style->na_may_be_code) {
    return absl::InvalidArgumentError(absl::StrCat(
        "NA in the label column ", name, " may be a class or a missing label; pass ",
        "--missing-value '' if it is a class, or --missing-value NA if it is missing"));
  }
  if (!style->synonyms) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("the labels ", Quoted(style->synonyms->first), " and ",
                   Quoted(style->synonyms->second), " are one number; pass --number-columns ", name,
                   " if they are one class, or --text-columns ", name, " if they are two"));
}

}  // namespace ballast::io
