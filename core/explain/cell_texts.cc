#include "core/explain/cell_texts.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "arrow/record_batch.h"
#include "arrow/type.h"

#include "base/status_macros.h"
#include "base/text.h"

namespace ballast::explain {
namespace {

constexpr size_t kLongestText = 200;

// Returns the number that a float32 is written as, such as 0.1 and not 0.10000000149011612.
double AsWritten(float number) {
  std::array<char, 32> text = {};
  const char* end = std::to_chars(text.data(), text.data() + text.size(), number).ptr;
  double written = number;
  std::from_chars(text.data(), end, written);
  return written;
}

std::optional<std::string> ElementText(const io::VectorColumn& vectors, const arrow::DataType& type,
                                       int64_t row, int64_t element) {
  if (vectors.IsNull(row)) return std::nullopt;
  const io::Vector& vector = vectors[row];
  const size_t entry =
      vector.sparse ? std::ranges::lower_bound(vector.indices, element) - vector.indices.begin()
                    : element;
  if (entry >= vector.values.size() || vector.index(entry) != element) return "0";
  const double number = vector.values[entry];
  if (std::isnan(number)) return std::nullopt;
  const bool is_float32 = type.field(0)->type()->id() == arrow::Type::FLOAT;
  return table::SpellNumber(is_float32 ? AsWritten(static_cast<float>(number)) : number);
}

std::string OneLine(std::string_view text) {
  text = absl::StripAsciiWhitespace(text);
  size_t end = std::min(text.size(), kLongestText);
  while (end > 0 && end < text.size() && ContinuesCharacter(text[end])) --end;
  const std::string spaced = absl::StrReplaceAll(
      text.substr(0, end), {{"\r\n", " "}, {"\n", " "}, {"\r", " "}, {"\t", " "}});
  return Printable(spaced) + (end < text.size() ? "..." : "");
}

}  // namespace

absl::StatusOr<std::optional<std::string>> CellTexts::At(int64_t row, const RawColumn& column) {
  const int index = column.column;
  if (column.element) {
    if (!vectors_.contains(index)) {
      ASSIGN_OR_RETURN(auto vectors, io::VectorColumn::Create(block_.batch->column(index)));
      vectors_.emplace(index, std::move(vectors));
    }
    return ElementText(vectors_.at(index), *block_.batch->schema()->field(index)->type(), row,
                       *column.element);
  }
  if (!cells_.contains(index)) {
    ASSIGN_OR_RETURN(cells_[index], table::Cells::Of(block_.batch->column(index)));
  }
  const table::Cells& cells = cells_[index];
  if (cells.codes[row] == table::kMissing) return std::nullopt;
  std::string text = OneLine(cells.values[cells.codes[row]]);
  if (text.empty()) return std::nullopt;
  return text;
}

std::string DescribeCell(std::string_view column, const std::optional<std::string>& text) {
  return text ? absl::StrCat(column, " = ", *text) : absl::StrCat(column, " is missing");
}

}  // namespace ballast::explain
