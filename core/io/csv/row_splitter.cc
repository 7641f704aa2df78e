#include "core/io/csv/row_splitter.h"

#include <charconv>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

#include "base/status_macros.h"
#include "base/text.h"
#include "core/io/arff/arff_header.h"
#include "core/io/limits.h"

namespace ballast::io {

absl::Status RowSplitter::Split(std::string_view record) {
  if (layout_.syntax.weka) {
    record = WithoutComment(record);
    const std::string_view row = absl::StripAsciiWhitespace(record);
    if (row.starts_with('{')) return SplitSparse(row);
  }
  RETURN_IF_ERROR(SplitCells(record, layout_.syntax, cells_));
  written_cells_ = cells_.size();
  const size_t columns = layout_.columns.size();
  if (written_cells_ == columns) return absl::OkStatus();
  const size_t filled = FilledCells(cells_);
  const size_t least = layout_.syntax.weka ? columns : filled > 0 ? layout_.least_cells : 0;
  if (written_cells_ < least || written_cells_ > kMaxColumns || filled > columns) {
    return RaggedError(record);
  }
  cells_.resize(columns);
  return absl::OkStatus();
}

bool RowSplitter::SplitSome(std::string_view record, int first, int last) {
  const Syntax& syntax = layout_.syntax;
  const int columns = layout_.columns.size();
  if (2 * (last - first) >= columns || !HasSingleDelimiters(syntax)) return Split(record).ok();
  std::string_view rest = record;
  int column = 0;
  if (first > columns - first) {
    // Delimiters that no quote follows lie outside quotes, so they can be counted from the right.
    size_t at = record.size();
    for (int left = columns - first; left > 0; --left) {
      at = record.substr(0, at).rfind(syntax.delimiter);
      if (at == std::string_view::npos) return false;
    }
    rest.remove_prefix(at + 1);
    if (syntax.quote != '\0' && rest.find(syntax.quote) != std::string_view::npos)
      return Split(record).ok();
    column = first;
  }
  cells_.resize(columns);
  for (; column <= last; ++column) {
    if (!TakeCell(rest, syntax, cells_[column])) return false;
    if (rest.empty()) return column == last;
    rest.remove_prefix(1);
  }
  return true;
}

absl::Status RowSplitter::SplitSparse(std::string_view row) {
  if (!row.ends_with('}')) {
    return absl::InvalidArgumentError(absl::StrCat(Quoted(row), " does not end in '}'"));
  }
  if (omitted_.empty()) {
    for (const ColumnLayout& column : layout_.columns) {
      std::string_view text = column.omitted;
      TakeCell(text, kWekaSyntax, omitted_.emplace_back());
    }
  }
  cells_ = omitted_;
  written_cells_ = cells_.size();
  std::string_view rest = absl::StripAsciiWhitespace(row.substr(1, row.size() - 2));
  for (size_t least = 0; !rest.empty();) {
    const std::string_view entry = rest;
    size_t index = 0;
    const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), index);
    rest.remove_prefix(end - rest.data());
    if (error != std::errc() || index < least || index >= cells_.size() || rest.empty() ||
        !absl::ascii_isblank(rest.front()) || !TakeCell(rest, kWekaSyntax, cells_[index])) {
      return absl::InvalidArgumentError(absl::StrCat(
          Quoted(entry.substr(0, entry.find(','))),
          " is not an index and a value; indices must rise, from 0 to ", cells_.size() - 1));
    }
    cells_[index].padded = false;
    least = index + 1;
    if (!rest.empty()) rest = absl::StripLeadingAsciiWhitespace(rest.substr(1));
  }
  return absl::OkStatus();
}

absl::Status RowSplitter::RaggedError(std::string_view record) const {
  const char delimiter = layout_.syntax.delimiter;
  const std::string_view norm = layout_.syntax.weka ? "the header declares "
                                : layout_.names_end ? "the header has "
                                                    : "most rows have ";
  const std::string delimiters = delimiter == ' '    ? "spaces"
                                 : delimiter == '\t' ? "tabs"
                                                     : Quoted({&delimiter, 1});
  return absl::InvalidArgumentError(absl::StrCat(
      Quoted(record), cells_.size() > kMaxColumns ? " has over " : " has ",
      std::min<size_t>(cells_.size(), kMaxColumns), cells_.size() == 1 ? " cell" : " cells",
      " but ", norm, layout_.columns.size(), "; correct the row",
      layout_.syntax.weka
          ? ""
          : absl::StrCat(", or pass `delimiter` if cells are not separated by ", delimiters)));
}

}  // namespace ballast::io
