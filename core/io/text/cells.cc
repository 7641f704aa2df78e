#include "core/io/text/cells.h"

#include <algorithm>
#include <bit>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

#include "base/text.h"
#include "core/io/text/encoding.h"
#include "core/io/text/words.h"

namespace ballast::io {
namespace {

constexpr size_t kNone = std::string_view::npos;

void SkipPadding(std::string_view& text, const Syntax& syntax) {
  while (!text.empty() && IsPadding(text.front(), syntax)) text.remove_prefix(1);
}

size_t FindDelimiter(std::string_view text, size_t from, const Syntax& syntax) {
  if (syntax.delimiter != ' ') return std::min(text.find(syntax.delimiter, from), text.size());
  while (from < text.size() && !IsPadding(text[from], syntax)) ++from;
  return from;
}

// Takes the text up to the first delimiter at or after `from`.
[[gnu::always_inline]] inline void TakeBareCell(std::string_view& rest, size_t from,
                                                const Syntax& syntax, Cell& cell) {
  cell.text = rest.substr(0, FindDelimiter(rest, from, syntax));
  rest.remove_prefix(cell.text.size());
  while (!cell.text.empty() && IsPadding(cell.text.back(), syntax)) cell.text.remove_suffix(1);
}

bool TakeQuotedCell(std::string_view& rest, const Syntax& syntax, Cell& cell) {
  const size_t close = FindClosingQuote(rest, 0, syntax);
  if (close == kNone) return false;
  const std::string_view inside = rest.substr(1, close - 1);
  std::string_view after = rest.substr(close + 1);
  if (syntax.delimiter != ' ') SkipPadding(after, syntax);
  if (after.empty() || after.front() == syntax.delimiter || IsPadding(after.front(), syntax)) {
    cell.text = inside;
    cell.quote = rest.front();
    rest = after;
    return true;
  }
  // As in `"Big" Al`, the quotes are part of the text; but a stray one must not swallow others.
  if (inside.find(syntax.line_break) != kNone || inside.find(syntax.delimiter) != kNone) {
    return false;
  }
  TakeBareCell(rest, close, syntax, cell);
  return true;
}

[[gnu::always_inline]] inline bool Take(std::string_view& rest, const Syntax& syntax, Cell& cell) {
  cell.padded = rest.starts_with(' ') && syntax.delimiter != ' ';
  SkipPadding(rest, syntax);
  if (!rest.empty() && syntax.quote != '\0' &&
      (rest.front() == syntax.quote || (syntax.weka && rest.front() == '"'))) {
    return TakeQuotedCell(rest, syntax, cell);
  }
  TakeBareCell(rest, 0, syntax, cell);
  return true;
}

// The cell if `text`, which runs to the next delimiter, is all of it and needs no closer look.
[[gnu::always_inline]] inline bool ReadSimpleCell(std::string_view text, const Syntax& syntax,
                                                  Cell& cell) {
  if (text.empty()) {
    cell = {.text = text};
    return true;
  }
  if (text.front() != syntax.quote) {
    cell = {.text = text};
    return text.front() > ' ' && text.back() > ' ';
  }
  if (syntax.quote == '\0' || syntax.backslashes || text.find(syntax.quote, 1) != text.size() - 1)
    return false;
  cell = {.text = text.substr(1, text.size() - 2), .quote = syntax.quote};
  return true;
}

// For a record of at least a word, with single delimiters. False for a quote that is not closed.
bool SplitByWords(std::string_view record, const Syntax& syntax, std::vector<Cell>& cells) {
  constexpr size_t kSpan = 64;
  size_t count = 0;
  size_t start = 0;
  const auto add = [&](size_t end) __attribute__((always_inline)) {
    if (end < start) return true;  // It was within quotes.
    if (count == cells.size()) cells.emplace_back();
    Cell& cell = cells[count++];
    if (!ReadSimpleCell({record.data() + start, end - start}, syntax, cell)) {
      std::string_view rest = record.substr(start);
      if (!TakeCell(rest, syntax, cell)) return false;
      end = record.size() - rest.size();
    }
    start = end + 1;
    return true;
  };
  for (size_t done = 0; done < record.size(); done += kSpan) {
    const int size = std::min(kSpan, record.size() - done);
    const uint64_t others = BytesOutside(&record[done], size, syntax.delimiter, 1);
    for (uint64_t ends = ~others & (~uint64_t{0} >> (kSpan - size)); ends != 0; ends &= ends - 1) {
      if (!add(done + std::countr_zero(ends))) return false;
    }
  }
  if (!add(record.size())) return false;
  cells.resize(count);
  return true;
}

char Escaped(char c, const Syntax& syntax) {
  if (!syntax.weka) return c;
  return c == 'n' ? '\n' : c == 'r' ? '\r' : c == 't' ? '\t' : c;
}

}  // namespace

bool TakeCell(std::string_view& rest, const Syntax& syntax, Cell& cell) {
  cell = {};
  return Take(rest, syntax, cell);
}

absl::Status SplitCells(std::string_view record, const Syntax& syntax, std::vector<Cell>& cells) {
  if (record.size() >= kWordBytes && HasSingleDelimiters(syntax) &&
      SplitByWords(record, syntax, cells)) {
    return absl::OkStatus();
  }
  cells.clear();
  if (syntax.delimiter == ' ') record = absl::StripTrailingAsciiWhitespace(record);
  while (Take(record, syntax, cells.emplace_back())) {
    if (record.empty()) return absl::OkStatus();
    record.remove_prefix(1);
  }
  return absl::InvalidArgumentError(
      absl::StrCat("the quote that opens ", Quoted(record), " is not closed at the end of a cell",
                   syntax.weka ? "" : "; if quotes are ordinary characters, pass --quote none"));
}

std::string_view Unescaped(const Cell& cell, const Syntax& syntax, std::string& scratch) {
  const std::string_view text = cell.text;
  if (cell.quote == '\0' ||
      (text.find(cell.quote) == kNone && (!syntax.backslashes || text.find('\\') == kNone))) {
    return text;
  }
  scratch.clear();
  for (size_t i = 0; i < text.size(); ++i) {
    if (syntax.backslashes && text[i] == '\\' && i + 1 < text.size()) {
      scratch += Escaped(text[++i], syntax);
    } else {
      scratch += text[i];
      if (text[i] == cell.quote) ++i;
    }
  }
  return scratch;
}

std::string_view CellText(const Cell& cell, const Syntax& syntax, bool windows_1252,
                          std::string& scratch) {
  const std::string_view text = Unescaped(cell, syntax, scratch);
  if (!windows_1252 && IsUtf8(text)) return text;
  return scratch = FromWindows1252(text);
}

bool IsEmptyRecord(std::string_view record, const Syntax& syntax) {
  constexpr char kEndOfFile = '\x1a';  // As DOS marks it.
  return std::ranges::all_of(record, [&](char c) {
    return c == syntax.delimiter || c == kEndOfFile || IsPadding(c, syntax);
  });
}

}  // namespace ballast::io
