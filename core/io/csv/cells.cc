#include "core/io/csv/cells.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

#include "base/text.h"
#include "core/io/text/swar.h"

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
    cell.may_escape = true;
    rest = after;
    return true;
  }
  // As in `"Big" Al`, the quotes are part of the text; but a stray one must not swallow others.
  if (HasLineEnding(inside, syntax) || inside.find(syntax.delimiter) != kNone) {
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

// Bit i is set if an odd number of the bits up to i are.
uint64_t RunningParity(uint64_t bits) {
  for (const int shift : {1, 2, 4, 8, 16, 32}) bits ^= bits << shift;
  return bits;
}

// For a record of at least a lane, with single delimiters. Takes 64 bytes at a time, as masks of
// their delimiters and quotes. False unless every quote is the first or the last byte of a cell
// that has both.
bool SplitByMasks(std::string_view record, const Syntax& syntax, std::vector<Cell>& cells) {
  constexpr int kSpan = 64;
  if (syntax.backslashes && record.find('\\') != kNone) return false;
  const char quote = syntax.quote;
  size_t count = 0;
  size_t room = cells.size();
  const char* start = record.data();
  const auto add = [&](const char* end) __attribute__((always_inline)) {
    if (count == room) cells.resize(++room);
    Cell& cell = cells[count++];
    const std::string_view text(start, end);
    start = end + 1;
    if (text.empty() || (text.front() > ' ' && text.back() > ' ' && text.front() != quote)) {
      cell = {.text = text};
    } else if (text.front() == quote && quote != '\0') {
      cell = {.text = {text.data() + 1, text.size() - 2}, .quote = quote};
    } else {
      // A copy, so that `text` can stay in registers. From memory, it would stall every cell.
      std::string_view rest(text.begin(), text.end());
      TakeCell(rest, syntax, cell);
    }
  };
  // Each says of the last byte of the span before: it is within quotes, ends a cell, closes a
  // quote.
  uint64_t was_inside = 0;
  uint64_t was_end = 1;
  uint64_t was_closing = 0;
  for (size_t done = 0; done < record.size(); done += kSpan) {
    const char* const span = &record[done];
    const int size = std::min<size_t>(kSpan, record.size() - done);
    const uint64_t quotes = quote == '\0' ? 0 : BytesEqual(span, size, quote);
    const uint64_t inside = RunningParity(quotes ^ was_inside);
    const uint64_t ends = BytesEqual(span, size, syntax.delimiter) & ~inside;
    const uint64_t closing = quotes & ~inside;
    const uint64_t opens_late = quotes & inside & ~(ends << 1 | was_end);
    const uint64_t closes_early = (closing << 1 | was_closing) & ~ends;
    if ((opens_late | closes_early) << (kSpan - size) != 0) return false;
    for (uint64_t left = ends; left != 0; left &= left - 1) add(span + std::countr_zero(left));
    was_inside = inside >> (kSpan - 1);
    was_end = ends >> (kSpan - 1);
    was_closing = closing >> (kSpan - 1);
  }
  if (was_inside != 0) return false;
  add(record.data() + record.size());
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

absl::Status SplitCells(std::string_view record, const Syntax& syntax, std::vector<Cell>& cells,
                        size_t most) {
  if (record.size() >= kLaneBytes && HasSingleDelimiters(syntax) &&
      (record.size() < most || std::cmp_less(std::ranges::count(record, syntax.delimiter), most)) &&
      SplitByMasks(record, syntax, cells)) {
    return absl::OkStatus();
  }
  cells.clear();
  if (syntax.delimiter == ' ') record = absl::StripTrailingAsciiWhitespace(record);
  while (Take(record, syntax, cells.emplace_back())) {
    if (cells.size() - 1 > most) {
      if (FilledCells({&cells.back(), 1}) > 0) cells[most] = cells.back();
      cells.pop_back();
    }
    if (record.empty()) return absl::OkStatus();
    record.remove_prefix(1);
  }
  return absl::InvalidArgumentError(
      absl::StrCat("the quote that opens ", Quoted(record), " is not closed at the end of a cell",
                   syntax.weka ? "" : "; if quotes are ordinary characters, pass `quote=''`"));
}

std::string_view Unescaped(const Cell& cell, const Syntax& syntax, std::string& scratch) {
  const std::string_view text = cell.text;
  if (!cell.may_escape ||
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

size_t FilledCells(std::span<const Cell> cells) {
  size_t filled = cells.size();
  while (filled > 0 && absl::StripAsciiWhitespace(cells[filled - 1].text).empty()) --filled;
  return filled;
}

void FitCells(size_t count, const Syntax& syntax, size_t start, std::string& text) {
  std::vector<Cell> cells;
  SplitCells(std::string_view(text).substr(start), syntax, cells).IgnoreError();
  if (cells.size() > count) {
    const Cell& last = cells[count - 1];
    text.resize(last.text.data() + last.text.size() + (last.quote == '\0' ? 0 : 1) - text.data());
  }
  for (size_t have = cells.size(); have < count; ++have) {
    text += syntax.delimiter;
    AppendEmptyCell(syntax, text);
  }
}

bool IsEmptyRecord(std::string_view record, const Syntax& syntax, bool has_several_columns) {
  constexpr char kEndOfFile = '\x1a';  // As DOS marks it.
  const auto is_blank = [&](char c) { return c == kEndOfFile || IsPadding(c, syntax); };
  int quoted_cells = 0;
  bool has_delimiter = false;
  bool may_open = true;
  for (size_t i = 0; i < record.size(); ++i) {
    if (record[i] == syntax.delimiter) {
      has_delimiter |= syntax.delimiter != ' ';
      may_open = true;
    } else if (!is_blank(record[i])) {
      const bool opens = may_open && record[i] == syntax.quote && syntax.quote != '\0';
      if (!opens || syntax.weka || !record.substr(i + 1).starts_with(syntax.quote)) return false;
      ++i;
      ++quoted_cells;
      may_open = false;
    }
  }
  return quoted_cells != 1 || has_delimiter || has_several_columns;
}

}  // namespace ballast::io
