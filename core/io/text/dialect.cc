#include "core/io/text/dialect.h"

#include <algorithm>
#include <functional>
#include <string>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

#include "base/status_macros.h"
#include "core/io/arrow_status.h"
#include "core/io/text/column_profile.h"
#include "core/io/text/encoding.h"
#include "core/io/text/numbers.h"
#include "core/io/text/parser.h"
#include "core/io/text/sample.h"

namespace ballast::io {
namespace {

// How far down a header is looked for.
constexpr size_t kMaxRowsAboveHeader = 50;
constexpr std::string_view kSeparatorLine = "sep=";  // Excel's, as in "sep=;".
constexpr int kFirstYear = 1900;
constexpr int kLastYear = 2100;
// Fewer numbers than this count up by chance.
constexpr size_t kMinCountingNames = 3;

// How a row compares with the columns that hold numbers or dates further down.
struct Evidence {
  size_t texts = 0;
  size_t dates = 0;
  std::vector<double> numbers;
  size_t distinct = 0;  // Of all its cells that are not empty.

  size_t values() const { return dates + numbers.size(); }
};

class HeaderFinder {
 public:
  HeaderFinder(const Sample& sample, const ReadOptions& options)
      : sample_(sample), options_(options), marks_(options.missing_values), typed_(sample.width) {
    // The later half is below any header. Without that row, a table of two rows has its second.
    std::vector<int> balance(sample.width);
    for (size_t row = sample.rows.size() / 2; row < sample.rows.size(); ++row) {
      if (cells(row).size() != sample.width) continue;
      for (size_t i = 0; i < sample.width; ++i) {
        const std::string_view text = cells(row)[i].text;
        if (!IsMissing(text)) balance[i] += IsNumeric(text) || LooksLikeDate(text) ? 1 : -1;
      }
    }
    for (size_t i = 0; i < sample.width; ++i) typed_[i] = balance[i] > 0;
  }

  // The row that names the columns.
  std::optional<size_t> FindHeader(std::vector<std::string>& warnings) const {
    if (options_.header == false || sample_.rows.empty()) return std::nullopt;
    const size_t top = FirstBelowTitles();
    if (options_.skip_lines && options_.header) return top;
    const bool has_types = std::ranges::find(typed_, true) != typed_.end();
    if (const auto named = has_types ? FindAboveValues() : std::nullopt) return named;
    if (options_.header) return top;
    const std::optional<bool> is_header = has_types ? HasNumbersForNames(top) : IsUnlikeRest(top);
    if (!is_header) {
      warnings.push_back(
          absl::StrCat(Quoted(sample_.rows[top].record.text),
                       " is taken for the header; if it is a row, pass --no-header"));
    }
    return is_header.value_or(true) ? std::optional(top) : std::nullopt;
  }

  // The first row of the table's body.
  size_t FindBody(std::optional<size_t> header) const {
    if (!header) return FirstBelowTitles();
    const size_t next = *header + 1;
    return !options_.skip_lines && next + 1 < sample_.rows.size() && HoldsUnits(next) ? next + 1
                                                                                      : next;
  }

 private:
  const std::vector<Cell>& cells(size_t row) const { return sample_.rows[row].cells; }
  bool IsMissing(std::string_view text) const {
    return marks_.Classify(text) != MissingMarks::Kind::kValue;
  }

  Evidence Weigh(size_t row) const {
    Evidence evidence;
    absl::flat_hash_set<std::string_view> distinct;
    for (size_t i = 0; i < cells(row).size(); ++i) {
      const std::string_view text = cells(row)[i].text;
      if (!text.empty()) distinct.insert(text);
      if (i >= typed_.size() || !typed_[i] || IsMissing(text)) continue;
      std::optional<Number> number = ParseNumber(text, '.');
      if (!number) number = ParseNumber(text, ',');
      if (number) {
        evidence.numbers.push_back(number->value);
      } else {
        ++(LooksLikeDate(text) ? evidence.dates : evidence.texts);
      }
    }
    evidence.distinct = distinct.size();
    return evidence;
  }

  // Skips comments, and lines of one piece of text above a table of several columns.
  size_t FirstBelowTitles() const {
    size_t row = 0;
    for (; !options_.skip_lines && row + 1 < sample_.rows.size(); ++row) {
      const bool is_comment = sample_.rows[row].record.text.starts_with('#') &&
                              (cells(row).size() != sample_.width || sample_.width == 1);
      const bool is_padded = cells(row).size() > 2 && Weigh(row).distinct == 1 &&
                             Weigh(row).values() == 0 && cells(row).back().text.empty();
      const bool is_title = sample_.width > 1 && (cells(row).size() == 1 || is_padded) &&
                            !IsNumeric(cells(row)[0].text) && !IsMissing(cells(row)[0].text);
      if (!is_comment && !is_title) break;
    }
    return row;
  }

  // The fullest row with text, and only text, above numbers.
  std::optional<size_t> FindAboveValues() const {
    std::optional<size_t> best;
    std::pair<bool, size_t> best_rank;
    const size_t end = options_.skip_lines ? 1 : std::min(kMaxRowsAboveHeader, sample_.rows.size());
    for (size_t row = FirstBelowTitles(); row < end; ++row) {
      const Evidence evidence = Weigh(row);
      const bool fits = cells(row).size() == sample_.width;
      // Above a header, a padded line such as "Year,2024,,,," is no row yet.
      const bool is_full = 2 * std::ranges::count(cells(row), "", &Cell::text) < sample_.width;
      if (evidence.values() > 0 && fits && (is_full || best)) break;
      const std::pair rank(2 * evidence.distinct > sample_.width, evidence.distinct);
      if (evidence.texts > 0 && evidence.values() == 0 && rank > best_rank &&
          (rank.first || row == FirstBelowTitles())) {
        best = row;
        best_rank = rank;
      }
    }
    return best;
  }

  // Both say whether a row is the header, or nothing if it only may be.

  // Such as pandas' 0,1,2, years, or wavelengths beside a name.
  std::optional<bool> HasNumbersForNames(size_t row) const {
    const Evidence evidence = Weigh(row);
    const std::vector<double>& numbers = evidence.numbers;
    const auto steps_by = [&](auto is_step) {
      return std::ranges::adjacent_find(numbers, std::not_fn(is_step)) == numbers.end();
    };
    if (evidence.texts > 0) {
      const bool rises = evidence.dates == 0 && steps_by(std::less());
      return rises || evidence.texts > evidence.values() ? std::nullopt : std::optional(false);
    }
    const bool counts = numbers.size() >= kMinCountingNames &&
                        steps_by([](double a, double b) { return b == a + 1; }) &&
                        (numbers[0] == 0 || (numbers[0] >= kFirstYear && numbers[0] <= kLastYear));
    return counts && sample_.rows.size() > 1 ? std::nullopt : std::optional(false);
  }

  // In a table of text alone, values come again and names do not.
  std::optional<bool> IsUnlikeRest(size_t row) const {
    size_t recurring = 0;
    for (size_t i = 0; i < cells(row).size(); ++i) {
      const auto repeats = [&](const SampleRow& later) {
        return i < later.cells.size() && later.cells[i].text == cells(row)[i].text;
      };
      recurring += !cells(row)[i].text.empty() &&
                   std::any_of(sample_.rows.begin() + row + 1, sample_.rows.end(), repeats);
    }
    if (recurring == 0) return true;
    return 2 * recurring >= cells(row).size() ? std::optional(false) : std::nullopt;
  }

  // A row of "kg" or "-" above the numbers, rather than one with a stray word in it.
  bool HoldsUnits(size_t row) const {
    const Evidence evidence = Weigh(row);
    if (cells(row).size() != sample_.width || evidence.values() > 0 || evidence.texts == 0) {
      return false;
    }
    size_t words = 0;
    for (size_t i = 0; i < sample_.width; ++i)
      words += !typed_[i] && !IsMissing(cells(row)[i].text);
    return evidence.texts > 1 || (words == 0 && sample_.width > 1);
  }

  const Sample& sample_;
  const ReadOptions& options_;
  const MissingMarks marks_;
  std::vector<bool> typed_;  // Whether a column holds numbers or dates.
};

absl::Status CheckOptions(const ReadOptions& options) {
  const auto is_punctuation = [](char c) { return absl::ascii_ispunct(c) && c != '.' && c != '-'; };
  const char delimiter = options.delimiter.value_or(' ');
  if (!absl::ascii_isblank(delimiter) && !is_punctuation(delimiter) && delimiter != '\x01') {
    return absl::InvalidArgumentError("--delimiter must be a tab, a space or a mark such as ';'");
  }
  if (const char quote = options.quote.value_or('"');
      (quote != '\0' && quote != '"' && quote != '\'') || quote == delimiter) {
    return absl::InvalidArgumentError("--quote must be \", ' or none, and not the delimiter");
  }
  if (options.decimal && options.decimal != '.' && options.decimal != ',') {
    return absl::InvalidArgumentError("--decimal must be '.' or ','");
  }
  if (options.skip_lines < 0 && options.skip_lines) {
    return absl::InvalidArgumentError("--skip-lines must not be negative");
  }
  return absl::OkStatus();
}

// The bytes of the lines that the caller skips, or of Excel's line, which states the delimiter.
size_t SkipStatedLines(std::string_view head, char line_break, ReadOptions& options) {
  RecordSplitter lines(head, {.line_break = line_break});
  if (options.skip_lines) {
    while (lines.lines() < *options.skip_lines && lines.Next()) {
    }
    return lines.offset();
  }
  std::string_view first = lines.Next().value_or(Record()).text;
  if (!absl::ConsumePrefix(&first, kSeparatorLine) || first.size() != 1) return 0;
  if (!options.delimiter) options.delimiter = first[0];
  return lines.offset();
}

// Rows may have more or fewer empty cells at their end than the header has.
size_t RowWidth(const Sample& sample, const SampleRow& header) {
  const auto are_empty_from = [](const SampleRow& row, size_t from) {
    return from > row.cells.size() || std::ranges::all_of(std::span(row.cells).subspan(from),
                                                          &std::string_view::empty, &Cell::text);
  };
  const size_t names = header.cells.size();
  const size_t width = sample.rows.back().cells.size();
  const bool only_empties_differ =
      width > 0 && std::all_of(&header, &sample.rows.back() + 1, [&](const SampleRow& row) {
        return are_empty_from(row, std::min(names, width)) &&
               (&row == &header || row.cells.size() == width);
      });
  return only_empties_differ ? width : names;
}

void ReadNames(const SampleRow& header, const ReadOptions& options, Layout& layout) {
  std::string scratch;
  for (size_t i = 0; i < std::min(header.cells.size(), layout.columns.size()); ++i) {
    std::string_view name = CellText(header.cells[i], layout.syntax,
                                     options.encoding == Encoding::kWindows1252, scratch);
    if (i == 0) absl::ConsumePrefix(&name, "# ");  // As NumPy writes a header.
    layout.columns[i].name = absl::StripAsciiWhitespace(name);
  }
  layout.header = header.record.text;
}

}  // namespace

absl::StatusOr<Layout> DetectLayout(std::string_view head, const ReadOptions& options) {
  RETURN_IF_ERROR(CheckOptions(options));
  ReadOptions stated = options;
  const char line_break = DetectLineBreak(head);
  const size_t skipped = SkipStatedLines(head, line_break, stated);
  const Sample sample = TakeSample(head.substr(skipped), line_break, stated);
  if (sample.rows.empty()) return absl::InvalidArgumentError("there is neither a header nor a row");

  Layout layout = {.syntax = sample.syntax};
  const HeaderFinder finder(sample, stated);
  const std::optional<size_t> header = finder.FindHeader(layout.warnings);
  const size_t body = finder.FindBody(header);
  const auto offset_of = [&](std::string_view text) { return text.data() - head.data(); };
  const auto line_of = [&](size_t row) {
    return 1 +
           std::ranges::count(head.substr(0, offset_of(sample.rows[row].record.text)), line_break);
  };

  const SampleRow& first = sample.rows[header.value_or(body)];
  std::vector<Cell> unused;
  RETURN_IF_ERROR(Within(absl::StrCat("line ", line_of(header.value_or(body))),
                         SplitCells(first.record.text, sample.syntax, unused)));
  layout.columns.resize(header ? RowWidth(sample, first) : sample.width);
  if (header) {
    ReadNames(first, stated, layout);
    layout.names_end = offset_of(first.record.ending());
  }
  const std::string_view last = body > 0 ? sample.rows[body - 1].record.ending() : "";
  layout.preamble = head.substr(0, body > 0 ? offset_of(last) + last.size() : skipped);
  if (const size_t top = header.value_or(body); top > 0) {
    layout.warnings.push_back(absl::StrCat("the table is taken to start at line ", line_of(top),
                                           ", below ", Quoted(sample.rows[0].record.text),
                                           "; if it does not, pass --skip-lines"));
  }
  if (header && body > *header + 1) {
    layout.warnings.push_back(absl::StrCat(
        "line ", line_of(body - 1), ", ", Quoted(sample.rows[body - 1].record.text),
        ", is taken for units; if it is a row, pass --skip-lines ", line_of(*header) - 1));
  }
  return layout;
}

}  // namespace ballast::io
