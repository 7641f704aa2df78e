#include "core/io/columns/spelling.h"

#include <cmath>
#include <cstdint>

#include "absl/strings/str_cat.h"
#include "arrow/type.h"
#include "arrow/type_traits.h"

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
  if (!style->amounts.is_plain()) return style->amounts.Format(number, style->decimal);
  if (const std::string* spelling = style->spellings.Find(number)) return *spelling;
  if (style->marks_whole || number != std::trunc(number) || std::abs(number) > 0x1p53) {
    return std::nullopt;
  }
  return std::to_string(static_cast<int64_t>(number));
}

const AmountStyle* AmountStyleOf(const Source& source, int column) {
  const CellStyle* style = StyleOf(source, column);
  const bool is_number = arrow::is_numeric(source.schema()->field(column)->type()->id());
  return style != nullptr && is_number ? &style->amounts : nullptr;
}

ReadRecord RecordOf(const Source& source) {
  const TextStyle* text = source.info().stored_text.get();
  if (text == nullptr || source.format() == Format::kLibsvm) return {};
  ReadRecord record = {.delimiter = text->syntax.delimiter,
                       .units_row = text->units_row,
                       .missing_values = text->missing_values};
  for (int column = 0; column < std::ssize(text->columns); ++column) {
    const AmountStyle* amounts = AmountStyleOf(source, column);
    if (amounts == nullptr) continue;
    const Notation notation = amounts->NotationWith(text->columns[column].decimal);
    if (notation != Notation()) record.notations[column] = notation;
  }
  return record;
}

absl::Status CheckLabelSpellings(const Source& source, int column) {
  const CellStyle* style = StyleOf(source, column);
  if (style == nullptr || source.exact_text()) return absl::OkStatus();
  const std::string name = Quoted(source.schema()->field(column)->name());
  if (style->na_may_be_code) {
    return absl::InvalidArgumentError(absl::StrCat(
        "NA in the label column ", name, " may be a class or a missing label; pass ",
        "`missing_values=''` if it is a class, or `missing_values=NA` if it is missing"));
  }
  if (!style->synonyms) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("the labels ", Quoted(style->synonyms->first), " and ",
                   Quoted(style->synonyms->second), " are one number; pass `number_columns=", name,
                   "` if they are one class, or `text_columns=", name, "` if they are two"));
}

}  // namespace ballast::io
