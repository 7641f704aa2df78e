#include "core/io/csv/dialect.h"

#include <algorithm>
#include <span>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

#include "base/status_macros.h"
#include "base/text.h"
#include "core/io/arrow_status.h"
#include "core/io/csv/expected_header.h"
#include "core/io/csv/header_finder.h"
#include "core/io/csv/sample.h"
#include "core/io/expected_table.h"

namespace ballast::io {
namespace {

constexpr std::string_view kSeparatorLine = "sep=";  // Excel's, as in "sep=;".

absl::Status CheckOptions(const ReadOptions& options) {
  const auto is_punctuation = [](char c) { return absl::ascii_ispunct(c) && c != '.' && c != '-'; };
  const char delimiter = options.delimiter.value_or(' ');
  if (!absl::ascii_isblank(delimiter) && !is_punctuation(delimiter) && delimiter != '\x01') {
    return absl::InvalidArgumentError("`delimiter` must be a tab, a space or a mark such as ';'");
  }
  if (const char quote = options.quote.value_or('"');
      (quote != '\0' && quote != '"' && quote != '\'') || quote == delimiter) {
    return absl::InvalidArgumentError("`quote` must be \", ' or none, and not the delimiter");
  }
  if (options.decimal && options.decimal != '.' && options.decimal != ',') {
    return absl::InvalidArgumentError("`decimal` must be '.' or ','");
  }
  if (options.skip_lines < 0 && options.skip_lines) {
    return absl::InvalidArgumentError("`skip_lines` must not be negative");
  }
  return absl::OkStatus();
}

// The bytes of the lines that the caller skips, or of Excel's line, which states the delimiter.
size_t SkipStatedLines(std::string_view head, bool cr_ends_line, ReadOptions& options) {
  RecordSplitter lines(head, {.cr_ends_line = cr_ends_line});
  if (options.skip_lines) {
    while (lines.lines() < *options.skip_lines && lines.Next()) {
    }
    return lines.offset();
  }
  std::string_view first = lines.Next().value_or(Record()).text;
  if (!absl::ConsumePrefix(&first, kSeparatorLine) || first.size() != 1) return 0;
  if (!CheckOptions({.delimiter = first[0]}).ok()) return 0;
  if (!options.delimiter) options.delimiter = first[0];
  return lines.offset();
}

// Up to the last cell that the header or some row fills.
size_t LeastCells(const Sample& sample, size_t top, size_t columns) {
  size_t least = 1;
  for (const SampleRow& row : std::span(sample.rows).subspan(top)) {
    least = std::max(least, FilledCells(row.cells));
  }
  return std::min(least, columns);
}

void ReadNames(const SampleRow& header, Layout& layout) {
  const std::vector<std::string> names = NamesIn(header, layout.syntax);
  for (size_t i = 0; i < names.size(); ++i) {
    layout.columns[i].name = names[i];
  }
}

// Where a view of `head` starts.
size_t OffsetOf(std::string_view text, std::string_view head) { return text.data() - head.data(); }

int64_t LineOf(const SampleRow& row, std::string_view head, const Syntax& syntax) {
  return 1 + CountLineEndings(head.substr(0, OffsetOf(row.record.text, head)), syntax);
}

// Every line that is not read as a row, though it might be one.
std::vector<std::string> Warnings(const Sample& sample, const HeaderGuess& guess,
                                  std::string_view head) {
  const auto line = [&](size_t row) { return LineOf(sample.rows[row], head, sample.syntax); };
  const auto text = [&](size_t row) { return Quoted(sample.rows[row].record.text); };
  std::vector<std::string> warnings;
  const size_t top = guess.header.value_or(guess.body);
  const auto is_comment = [&](const SampleRow& row) {
    return row.record.text.starts_with('#') && row.cells.size() != sample.width;
  };
  if (!std::ranges::all_of(std::span(sample.rows).first(top), is_comment)) {
    warnings.push_back(absl::StrCat("the table is taken to start at line ", line(top), ", below ",
                                    text(0), "; if it does not, pass `skip_lines`"));
  }
  if (guess.is_doubtful) {
    warnings.push_back(text(top) + " is taken for the header; if it is a row, pass `header=false`");
  }
  if (guess.body > top + 1) {
    warnings.push_back(absl::StrCat(
        "line ", line(top + 1), ", ", text(top + 1),
        ", is taken for units; if it is a row, pass `skip_lines=", line(top) - 1, "`"));
  }
  return warnings;
}

}  // namespace

absl::StatusOr<Layout> DetectLayout(std::string_view head, const ReadOptions& options) {
  RETURN_IF_ERROR(CheckOptions(options));
  ReadOptions stated = options;
  const bool cr_ends_line = DetectCrEndsLine(head);
  size_t preamble = SkipStatedLines(head, cr_ends_line, stated);
  const bool is_expected = options.expected && !options.expected->columns.empty();
  const Sample sample =
      (is_expected ? TakeExpectedSample : TakeSample)(head.substr(preamble), cr_ends_line, stated);
  if (sample.rows.empty()) return absl::InvalidArgumentError("there is neither a header nor a row");

  const HeaderGuess guess = (is_expected ? FindExpectedHeader : FindHeader)(sample, stated);
  const SampleRow& top = sample.rows[guess.header.value_or(guess.body)];
  if (guess.is_ambiguous) {
    return absl::InvalidArgumentError(
        absl::StrCat("line ", LineOf(top, head, sample.syntax), ", ", Quoted(top.record.text),
                     ", may be the header or a row; pass `header=true` or `header=false`"));
  }
  std::vector<Cell> cells;
  RETURN_IF_ERROR(Within(absl::StrCat("line ", LineOf(top, head, sample.syntax)),
                         SplitCells(top.record.text, sample.syntax, cells)));
  Layout layout = {.syntax = sample.syntax, .warnings = Warnings(sample, guess, head)};
  layout.columns.resize(guess.header ? top.cells.size() : sample.width);
  layout.least_cells = LeastCells(sample, guess.header.value_or(guess.body), layout.columns.size());
  if (guess.header) {
    ReadNames(top, layout);
    layout.omits_first_name = top.omits_first_name;
    if (layout.least_cells > 2 && layout.columns[0].name.empty()) {
      layout.has_row_names = StartWithNames(sample, guess.body, /*in_any_order=*/true);
      layout.starts_unnamed = true;
      layout.has_r_row_names =
          layout.has_row_names && (top.omits_first_name || top.cells[0].quote != '\0');
    }
    layout.names_end = OffsetOf(top.record.ending(), head);
    if (guess.body > *guess.header + 1) layout.units_row = sample.rows[guess.body - 1].record.text;
    if (guess.stands_out) layout.header = top.record.text;
  }
  if (guess.body > 0) {
    const std::string_view ending = sample.rows[guess.body - 1].record.ending();
    preamble = OffsetOf(ending, head) + ending.size();
  }
  layout.preamble = head.substr(0, preamble);
  return layout;
}

}  // namespace ballast::io
