#include "core/io/arff/arff_header.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

#include "base/status_macros.h"
#include "base/text.h"
#include "core/io/arrow_status.h"
#include "core/io/csv/cells.h"
#include "core/io/text/parser.h"

namespace ballast::io {
namespace {

constexpr size_t kNone = std::string_view::npos;

constexpr std::pair<std::string_view, Declared> kTypes[] = {{"numeric", Declared::kReal},
                                                            {"real", Declared::kReal},
                                                            {"integer", Declared::kNumber},
                                                            {"string", Declared::kText},
                                                            {"date", Declared::kDate}};

// A line of the header that is neither blank nor a comment.
struct Declaration {
  bool Is(std::string_view word) const { return absl::EqualsIgnoreCase(keyword, word); }

  std::string_view keyword;
  std::string_view rest;
  int32_t line = 0;
};

std::optional<Declaration> NextDeclaration(RecordSplitter& splitter) {
  while (const std::optional<Record> record = splitter.Next()) {
    const std::string_view text = absl::StripAsciiWhitespace(WithoutComment(record->text));
    if (text.empty()) continue;
    const size_t end = std::min(text.find_first_of(" \t"), text.size());
    return Declaration{text.substr(0, end), absl::StripAsciiWhitespace(text.substr(end)),
                       record->line};
  }
  return std::nullopt;
}

RecordSplitter Lines(std::string_view head) {
  return {head, {.cr_ends_line = DetectCrEndsLine(head)}};
}

std::string Text(const Cell& cell) {
  std::string scratch;
  return std::string(Unescaped(cell, kWekaSyntax, scratch));
}

absl::StatusOr<std::string> TakeName(std::string_view& rest) {
  Cell name;
  if (rest.starts_with('\'') || rest.starts_with('"')) {
    const size_t close = FindClosingQuote(rest, 0, kWekaSyntax);
    if (close == kNone) return absl::InvalidArgumentError("the name's quote is not closed");
    name = {.text = rest.substr(1, close - 1), .quote = rest.front()};
    rest.remove_prefix(close + 1);
  } else {
    name.text = rest.substr(0, rest.find_first_of(" \t{"));
    rest.remove_prefix(name.text.size());
  }
  rest = absl::StripAsciiWhitespace(rest);
  return Text(name);
}

absl::StatusOr<ColumnLayout> ParseAttribute(std::string_view rest) {
  ColumnLayout column;
  ASSIGN_OR_RETURN(column.name, TakeName(rest));
  if (rest.starts_with('{')) {
    const std::string_view values = rest.substr(1, rest.rfind('}') - 1);
    std::string_view after_first = values;
    Cell first;
    TakeCell(after_first, kWekaSyntax, first);
    column.declared = Declared::kText;
    column.omitted = values.substr(0, values.size() - after_first.size());
    return column;
  }
  for (const auto& [word, declared] : kTypes) {
    if (!absl::StartsWithIgnoreCase(rest, word)) continue;
    column.declared = declared;
    column.omitted = declared == Declared::kReal || declared == Declared::kNumber ? "0" : "?";
    return column;
  }
  return absl::InvalidArgumentError(
      absl::StrCat("attribute ", Quoted(column.name), " has the type ", Quoted(rest),
                   ", which is none of numeric, real, integer, string, date and {a,b}"));
}

// Several outputs leave the choice of a label to the caller.
void SetLabel(std::string_view outputs, Layout& layout) {
  std::vector<Cell> cells;
  if (!SplitCells(outputs, kWekaSyntax, cells).ok() || cells.size() != 1) return;
  const auto found = std::ranges::find(layout.columns, Text(cells[0]), &ColumnLayout::name);
  if (found != layout.columns.end()) layout.label_column = found - layout.columns.begin();
}

absl::Status Apply(const Declaration& declaration, Layout& layout) {
  if (declaration.Is("@attribute")) {
    ASSIGN_OR_RETURN(layout.columns.emplace_back(), ParseAttribute(declaration.rest));
  } else if (declaration.Is("@outputs") || declaration.Is("@output")) {
    SetLabel(declaration.rest, layout);
  } else if (!declaration.Is("@relation") && !declaration.Is("@inputs") &&
             !declaration.Is("@input")) {
    return absl::InvalidArgumentError(
        absl::StrCat("expected @attribute or @data, but found ", Quoted(declaration.keyword)));
  }
  return absl::OkStatus();
}

// Weka also takes blanks between cells.
void LearnFromFirstRow(RecordSplitter& splitter, Layout& layout) {
  const std::optional<Declaration> row = NextDeclaration(splitter);
  if (!row) return;
  layout.has_sparse_rows = row->keyword.starts_with('{');
  if (!layout.has_sparse_rows && layout.columns.size() > 1 &&
      !absl::StrContains(row->keyword, ',') && !absl::StrContains(row->rest, ',')) {
    layout.syntax.delimiter = ' ';
  }
}

}  // namespace

std::string_view WithoutComment(std::string_view line) {
  if (line.find('%') == kNone) return line;
  for (size_t at = 0; at < line.size(); ++at) {
    const bool starts_word = at == 0 || absl::StrContains(" \t,{", line[at - 1]);
    if (!starts_word) continue;
    if (line[at] == '%') return absl::StripTrailingAsciiWhitespace(line.substr(0, at));
    if (line[at] == '\'' || line[at] == '"') at = FindClosingQuote(line, at, kWekaSyntax);
    if (at == kNone) break;
  }
  return line;
}

std::optional<Format> FormatOfDeclarations(std::string_view start) {
  RecordSplitter splitter = Lines(start);
  std::optional<Declaration> declaration = NextDeclaration(splitter);
  if (!declaration || !(declaration->Is("@relation") || declaration->Is("@attribute"))) {
    return std::nullopt;
  }
  for (; declaration && !declaration->Is("@data"); declaration = NextDeclaration(splitter)) {
    if (declaration->rest.ends_with(']') && declaration->Is("@attribute")) return Format::kKeel;
    if (absl::StartsWithIgnoreCase(declaration->keyword, "@output")) return Format::kKeel;
  }
  return Format::kArff;
}

std::string_view AfterDeclarations(std::string_view head) {
  RecordSplitter splitter = Lines(head);
  while (const std::optional<Declaration> declaration = NextDeclaration(splitter)) {
    if (declaration->Is("@data")) break;
  }
  return head.substr(splitter.offset());
}

absl::StatusOr<Layout> ParseDeclarations(Format format, std::string_view head) {
  Layout layout = {.format = format, .syntax = kWekaSyntax};
  layout.syntax.cr_ends_line = DetectCrEndsLine(head);
  RecordSplitter splitter = Lines(head);
  while (const std::optional<Declaration> declaration = NextDeclaration(splitter)) {
    if (declaration->Is("@data")) {
      if (layout.columns.empty()) break;
      layout.preamble = head.substr(0, splitter.offset());
      LearnFromFirstRow(splitter, layout);
      return layout;
    }
    RETURN_IF_ERROR(Within(Place().Line(declaration->line), Apply(*declaration, layout)));
    if (declaration->Is("@attribute")) layout.names_end = splitter.offset();
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "the ", FormatName(format), " header needs @attribute lines and then a @data line"));
}

}  // namespace ballast::io
