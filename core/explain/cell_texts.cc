#include "core/explain/cell_texts.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "arrow/record_batch.h"

#include "base/status_macros.h"
#include "base/text.h"

namespace ballast::explain {
namespace {

constexpr size_t kLongestText = 200;

std::optional<std::string> ElementText(const io::VectorColumn& vectors, int64_t row,
                                       int64_t element) {
  if (vectors.IsNull(row)) return std::nullopt;
  const io::Vector& vector = vectors[row];
  const size_t entry =
      vector.sparse ? std::ranges::lower_bound(vector.indices, element) - vector.indices.begin()
                    : element;
  if (entry >= vector.values.size() || vector.index(entry) != element) return "0";
  if (std::isnan(vector.values[entry])) return std::nullopt;
  return table::SpellNumber(vector.values[entry]);
}

std::string OneLine(std::string_view text) {
  text = absl::StripAsciiWhitespace(text);
  size_t end = std::min(text.size(), kLongestText);
  while (end > 0 && end < text.size() && ContinuesCharacter(text[end])) --end;
  return Printable(text.substr(0, end)) + (end < text.size() ? "..." : "");
}

}  // namespace

absl::StatusOr<std::optional<std::string>> CellTexts::At(int64_t row, const RawColumn& column) {
  const int index = column.column;
  if (column.element) {
    if (!vectors_.contains(index)) {
      ASSIGN_OR_RETURN(auto vectors, io::VectorColumn::Create(block_.batch->column(index)));
      vectors_.emplace(index, std::move(vectors));
    }
    return ElementText(vectors_.at(index), row, *column.element);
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
