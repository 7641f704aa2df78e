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
    if (before == syntax.delimiter || EndsLine(before, syntax)) return true;
    if (!IsPadding(before, syntax)) return false;
    if (syntax.delimiter == ' ') return true;
  }
  return true;
}

// Returns whether a line, which has a quote, surely ends outside quotes. Its last quote follows an
// ordinary character, so it either closes a cell or is ordinary itself.
bool EndsOutsideQuotes(std::string_view line, const Syntax& syntax) {
  const auto* last = static_cast<const char*>(memrchr(line.data(), syntax.quote, line.size()));
  if (last == line.data()) return false;
  const char before = last[-1];
  return before != syntax.quote && before != syntax.delimiter && before != '\\' &&
         !IsPadding(before, syntax);
}

// Where the next line starts, given the first character of a line's ending. "\r\r\n" is what
// writing "\r\n" in Windows' text mode makes.
size_t NextLine(std::string_view text, size_t end) {
  const std::string_view rest = text.substr(end);
  return end + (rest.starts_with("\r\n") ? 2 : rest.starts_with("\r\r\n") ? 3 : 1);
}

}  // namespace

bool DetectCrEndsLine(std::string_view head) {
  std::optional<char> delimiter;
  for (size_t at = head.find('\r'); at != kNone; at = head.find('\r', at + 1)) {
    if (at + 1 == head.size() || NextLine(head, at) > at + 1) continue;
    const char next = head[at + 1];
    if (!absl::StrContains(",;|\t ", next) || next != delimiter.value_or(next)) return true;
    delimiter = next;
  }
  // Appended cells are in every row, so one line that starts with an empty cell is not mistaken.
  const int64_t returns = CountLineEndings(head, {}) - std::ranges::count(head, '\n');
  const int64_t lines = std::ranges::count(absl::StripTrailingAsciiWhitespace(head), '\n');
  return !delimiter || lines == 0 || returns < lines;
}

int64_t CountLineEndings(std::string_view text, const Syntax& syntax) {
  int64_t endings = std::ranges::count(text, '\n');
  if (!syntax.cr_ends_line) return endings;
  for (size_t at = text.find('\r'); at != kNone; at = text.find('\r', at + 1)) {
    endings += NextLine(text, at) == at + 1;
  }
  return endings;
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
    : text_(text),
      syntax_(syntax),
      next_quote_(FindQuote(0)),
      next_lf_(text.find('\n')),
      next_cr_(syntax.cr_ends_line ? text.find('\r') : kNone) {}

size_t RecordSplitter::FindQuote(size_t from) const {
  return CanSpanLines(syntax_) ? text_.find(syntax_.quote, from) : kNone;
}

size_t RecordSplitter::FindLineEnding(size_t from) {
  if (next_lf_ < from) next_lf_ = text_.find('\n', from);
  if (next_cr_ < from) next_cr_ = text_.find('\r', from);
  return std::min(next_lf_, next_cr_);
}

size_t RecordSplitter::FindEnd() {
  size_t end = FindLineEnding(offset_);
  if (next_quote_ < end && EndsOutsideQuotes(text_.substr(offset_, end - offset_), syntax_)) {
    next_quote_ = FindQuote(end);
  }
  while (next_quote_ < end) {
    size_t last = next_quote_;
    if (StartsCell(text_, last, syntax_)) last = FindClosingQuote(text_, last, syntax_);
    if (last == kNone) return kNone;
    for (; end < last; end = FindLineEnding(NextLine(text_, end))) ++lines_;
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
  record.ending_bytes = next - offset_ - record.text.size();
  offset_ = next;
  ++lines_;
  return record;
}

size_t WholeRecordBytes(std::string_view text, const Syntax& syntax) {
  // These may be the start of a longer ending.
  for (int left = 2; left > 0 && text.ends_with('\r'); --left) text.remove_suffix(1);
  if (!CanSpanLines(syntax) || text.find(syntax.quote) == kNone) {
    return text.find_last_of(syntax.cr_ends_line ? "\r\n" : "\n") + 1;
  }
  size_t bytes = 0;
  RecordSplitter splitter(text, syntax);
  while (const std::optional<Record> record = splitter.Next()) {
    if (record->ending_bytes > 0) bytes = splitter.offset();
  }
  return bytes;
}

}  // namespace ballast::io
