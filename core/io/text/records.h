#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "arrow/type_fwd.h"

namespace ballast::io {

// How text falls into records and cells.
struct Syntax {
  // This says whether a CR on its own ends a line, as LF and CRLF always do. Otherwise it is
  // padding.
  bool cr_ends_line = true;
  // A space stands for any run of blanks.
  char delimiter = ',';
  // '\0' for none. It opens a cell only at the cell's start; within one, it is doubled.
  char quote = '\0';
  // Within quotes, a backslash takes the next character literally.
  bool backslashes = false;
  // Weka's rules: both kinds of quote enclose, within one line, and \n is a line break.
  bool weka = false;
};

// One line, or several if a quoted cell spans them.
struct Record {
  // The line ending; empty if the text stops without one.
  std::string_view ending() const { return {text.data() + text.size(), ending_bytes}; }

  std::string_view text;  // Without the ending.
  uint32_t ending_bytes = 0;
  int32_t line = 0;  // Where it starts, counted from 0 in the text that was split.
};

// The records that are the rows of a batch, and the text that they view.
struct Records {
  std::shared_ptr<arrow::Buffer> text;
  std::vector<Record> rows;
};

// The value of Syntax::cr_ends_line for text that starts with `head`. It is false only if cells
// were appended to lines that ended in CRLF, as `paste` and `awk` do. That leaves a CR before the
// same delimiter within the lines.
bool DetectCrEndsLine(std::string_view head);

// The number of line endings in `text`, whether or not they are within quotes.
int64_t CountLineEndings(std::string_view text, const Syntax& syntax);

inline bool HasLineEnding(std::string_view text, const Syntax& syntax) {
  return text.find('\n') != std::string_view::npos ||
         (syntax.cr_ends_line && text.find('\r') != std::string_view::npos);
}

inline bool EndsLine(char c, const Syntax& syntax) {
  return c == '\n' || (c == '\r' && syntax.cr_ends_line);
}

// Yields the records of a text that starts with one.
class RecordSplitter {
 public:
  RecordSplitter(std::string_view text, const Syntax& syntax);

  std::optional<Record> Next();
  // Before the next record.
  size_t offset() const { return offset_; }
  int32_t lines() const { return lines_; }

 private:
  size_t FindQuote(size_t from) const;
  // The first character at or after `from` that ends a line. `from` must never decrease.
  size_t FindLineEnding(size_t from);
  // The next line break that is not within quotes.
  size_t FindEnd();

  std::string_view text_;
  Syntax syntax_;
  size_t offset_ = 0;
  size_t next_quote_;
  size_t next_lf_;
  size_t next_cr_;
  int32_t lines_ = 0;
};

// The length of the whole records at the start of `text`, which more may follow; 0 if none.
size_t WholeRecordBytes(std::string_view text, const Syntax& syntax);

// Returns whether `c` is padding around a cell.
inline bool IsPadding(char c, const Syntax& syntax) {
  return c == ' ' || c == '\r' || ((c == '\t' || c == '\v' || c == '\f') && c != syntax.delimiter);
}

// The position of the quote that closes the one at `open`, or npos.
size_t FindClosingQuote(std::string_view text, size_t open, const Syntax& syntax);

}  // namespace ballast::io
