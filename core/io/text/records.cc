#include "core/io/text/records.h"

#include <algorithm>
#include <cstring>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"

namespace ballast::io {
namespace {

constexpr size_t kNone = std::string_view::npos;

bool CanSpanLines(const Syntax& syntax) { return syntax.quote != '\0' && !syntax.weka; }

bool StartsCell(std::string_view text, size_t at, const Syntax& syntax) {
  for (; at > 0; --at) {
    const char before = text[at - 1];
    if (before == syntax.delimiter || before == syntax.line_break) return true;
    if (text.substr(0, at).ends_with("\r\n")) return true;
    if (!IsPadding(before, syntax)) return false;
    if (syntax.delimiter == ' ') return true;
  }
  return true;
}

// Whether a line, which has a quote, surely ends outside quotes. Its last quote follows an ordinary
// character, so it either closes a cell or is ordinary itself.
bool EndsOutsideQuotes(std::string_view line, const Syntax& syntax) {
  const auto* last = static_cast<const char*>(memrchr(line.data(), syntax.quote, line.size()));
  if (last == line.data()) return false;
  const char before = last[-1];
  return before != syntax.quote && before != syntax.delimiter && before != '\\' &&
         !IsPadding(before, syntax);
}

// Where the line after the break at `end` starts.
size_t NextLine(std::string_view text, size_t end) {
  return end + (text.substr(end).starts_with("\r\n") ? 2 : 1);
}

// Whatever the delimiter turns out to be.
bool MayPrecedeCell(char c) {
  return absl::ascii_isascii(c) && !absl::ascii_isalnum(c) && c != '.' && c != '-';
}

}  // namespace

char DetectLineBreak(std::string_view text) {
  // Outside and within double quotes.
  int64_t balances[2] = {};
  int inside = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '"' && (inside != 0 || i == 0 || MayPrecedeCell(text[i - 1]))) inside ^= 1;
    if (text[i] == '\n') ++balances[inside];
    // "\r\r\n" is what writing "\r\n" in Windows' text mode makes.
    if (text[i] == '\r' && text.substr(i + 1, 2).find('\n') == kNone) --balances[inside];
  }
  return (balances[0] != 0 ? balances[0] : balances[1]) < 0 ? '\r' : '\n';
}

size_t FindClosingQuote(std::string_view text, size_t open, const Syntax& syntax) {
  const char quote = text[open];
  for (size_t at = text.find(quote, open + 1); at != kNone; at = text.find(quote, at + 1)) {
    if (syntax.backslashes && (at - text.find_last_not_of('\\', at - 1)) % 2 == 0) continue;
    if (at + 1 == text.size() || text[at + 1] != quote) return at;
    ++at;
  }
  return kNone;
}

RecordSplitter::RecordSplitter(std::string_view text, const Syntax& syntax)
    : text_(text), syntax_(syntax), next_quote_(FindQuote(0)) {}

size_t RecordSplitter::FindQuote(size_t from) const {
  return CanSpanLines(syntax_) ? text_.find(syntax_.quote, from) : kNone;
}

size_t RecordSplitter::FindEnd() {
  size_t end = text_.find(syntax_.line_break, offset_);
  if (next_quote_ < end && EndsOutsideQuotes(text_.substr(offset_, end - offset_), syntax_)) {
    next_quote_ = FindQuote(end);
  }
  while (next_quote_ < end) {
    size_t last = next_quote_;
    if (StartsCell(text_, last, syntax_)) last = FindClosingQuote(text_, last, syntax_);
    if (last == kNone) return kNone;
    for (; end < last; end = text_.find(syntax_.line_break, end + 1)) ++lines_;
    next_quote_ = FindQuote(last + 1);
  }
  return end;
}

std::optional<Record> RecordSplitter::Next() {
  if (offset_ == text_.size()) return std::nullopt;
  Record record = {.line = lines_};
  const size_t end = FindEnd();
  const size_t next = end == kNone ? text_.size() : NextLine(text_, end);
  record.text = text_.substr(offset_, std::min(end, next) - offset_);
  while (end != kNone && record.text.ends_with('\r')) record.text.remove_suffix(1);
  if (end == kNone && syntax_.line_break == '\r' && record.text.ends_with('\n')) {
    record.text.remove_suffix(1);
  }
  record.ending_bytes = next - offset_ - record.text.size();
  offset_ = next;
  ++lines_;
  return record;
}

size_t WholeRecordBytes(std::string_view text, const Syntax& syntax) {
  // It may be half of "\r\n".
  if (text.ends_with('\r')) text.remove_suffix(1);
  if (!CanSpanLines(syntax) || text.find(syntax.quote) == kNone) {
    const size_t end = text.rfind(syntax.line_break);
    return end == kNone ? 0 : NextLine(text, end);
  }
  size_t bytes = 0;
  RecordSplitter splitter(text, syntax);
  while (const std::optional<Record> record = splitter.Next()) {
    if (absl::StrContains(record->ending(), syntax.line_break)) bytes = splitter.offset();
  }
  return bytes;
}

}  // namespace ballast::io
