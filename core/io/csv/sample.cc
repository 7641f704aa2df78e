#include "core/io/csv/sample.h"

#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"

#include "base/arithmetic.h"
#include "base/cancellation.h"
#include "core/io/text/amounts.h"
#include "core/io/text/numbers.h"

namespace ballast::io {
namespace {

constexpr size_t kSampleRows = 400;
constexpr size_t kSampleCells = 2'000'000;
// How much a share of clean numbers counts, beside a share of rows of one width.
constexpr double kNumberWeight = 0.5;
// Blanks also split cells such as "12 kg", so they must fit clearly better to win.
constexpr double kBlankWeight = 0.8;
// Fewer rows may count up by chance.
constexpr size_t kMinCountingRows = 3;

void EvenOut(Sample& sample) {
  size_t filled = 0;
  for (const SampleRow& row : sample.rows) {
    if (row.cells.size() == sample.width) filled = std::max(filled, FilledCells(row.cells));
  }
  // Otherwise the delimiter separates nothing, and may well be the wrong one.
  if (filled < 2) return;
  for (SampleRow& row : sample.rows) {
    if (row.cells.size() >= filled && FilledCells(row.cells) <= sample.width) {
      row.cells.resize(sample.width);
    }
  }
}

// R's write.table leaves out the name of the first column. Above two columns, that looks like a
// title.
void CompleteHeader(Sample& sample) {
  const auto odd =
      std::find_if(sample.rows.rbegin(), sample.rows.rend(),
                   [&](const SampleRow& row) { return row.cells.size() != sample.width; });
  if (odd == sample.rows.rend() || sample.width < 3 || odd->cells.size() + 1 != sample.width)
    return;
  const auto is_name = [](const Cell& cell) {
    return !cell.text.empty() && (cell.quote != '\0' || !IsNumeric(cell.text));
  };
  if (odd->record.text.starts_with('#') || !std::ranges::all_of(odd->cells, is_name)) return;
  if (!StartWithNames(sample, sample.rows.rend() - odd, /*in_any_order=*/false)) return;
  odd->cells.insert(odd->cells.begin(), Cell());
  odd->omits_first_name = true;
}

Sample Split(std::string_view text, const Syntax& syntax) {
  ThrowIfCancelled();
  Sample sample = {.syntax = syntax};
  std::map<size_t, size_t> rows_by_width;
  size_t cells = 0;
  size_t most_rows = 0;
  RecordSplitter splitter(text, syntax);
  while (sample.rows.size() < kSampleRows && cells < kSampleCells) {
    const std::optional<Record> record = splitter.Next();
    if (!record) break;
    if (IsEmptyRecord(record->text, syntax)) continue;
    SampleRow& row = sample.rows.emplace_back(*record);
    if (!SplitCells(record->text, syntax, row.cells).ok()) row.cells.clear();
    cells += row.cells.size();
    if (row.cells.empty() || (record->text.starts_with('#') && sample.width == 0)) continue;
    const size_t rows = ++rows_by_width[row.cells.size()];
    // A tie goes against a title, which has one cell, and against R's header, which lacks one.
    const bool has_row_name = sample.rows.size() == 2 && row.cells.size() == sample.width + 1 &&
                              row.cells[0].quote != '\0' && IsNumeric(row.cells[0].text);
    if (rows > most_rows || (rows == most_rows && (sample.width == 1 || has_row_name))) {
      most_rows = rows;
      sample.width = row.cells.size();
    }
  }
  if (sample.width == 0 && !sample.rows.empty()) sample.width = sample.rows[0].cells.size();
  EvenOut(sample);
  CompleteHeader(sample);
  return sample;
}

// Zero unless the syntax makes a table of several columns.
double Score(const Sample& sample) {
  if (sample.width < 2) return 0;
  double rows = 0;
  double numbers = 0;
  for (const SampleRow& row : sample.rows) {
    if (row.cells.size() != sample.width) continue;
    ++rows;
    numbers += std::ranges::count_if(row.cells, IsNumeric, &Cell::text);
  }
  // Otherwise the spaces are those between words.
  if (sample.syntax.delimiter == ' ' && numbers == 0) return 0;
  const double share = rows / sample.rows.size();
  return share * (1 + kNumberWeight * numbers / (rows * sample.width));
}

// Returns whether some column has single quotes around each of its cells, but for a header.
bool HasSingleQuotedColumn(const Sample& sample) {
  std::vector<size_t> quoted(sample.width);
  size_t rows = 0;
  for (const SampleRow& row : sample.rows) {
    if (row.cells.size() != sample.width) continue;
    ++rows;
    for (size_t i = 0; i < sample.width; ++i) quoted[i] += row.cells[i].quote != '\0';
  }
  return std::ranges::any_of(quoted, [&](size_t count) { return count > 0 && count + 1 >= rows; });
}

bool HasQuotedComma(const Sample& sample) {
  return std::ranges::any_of(sample.rows, [](const SampleRow& row) {
    return std::ranges::any_of(row.cells,
                               [](const Cell& cell) { return absl::StrContains(cell.text, ','); });
  });
}

size_t RegularRows(const Sample& sample) {
  return std::ranges::count(sample.rows, sample.width,
                            [](const SampleRow& row) { return row.cells.size(); });
}

size_t BytesInNumbers(const Sample& sample) {
  size_t bytes = 0;
  for (const SampleRow& row : sample.rows) {
    if (row.cells.size() != sample.width) continue;
    for (const Cell& cell : row.cells) bytes += IsNumeric(cell.text) ? cell.text.size() : 0;
  }
  return bytes;
}

// Returns whether the commas that made `by_commas` stand within the numbers of `other`, as in
// "1,5;a;no". Blanks may stand within cells too, so they must fit more rows than the commas do.
bool SplitsNumbers(const Sample& by_commas, const Sample& other) {
  return by_commas.syntax.delimiter == ',' && other.width > 1 &&
         RegularRows(other) >= RegularRows(by_commas) + (other.syntax.delimiter == ' ') &&
         BytesInNumbers(other) > BytesInNumbers(by_commas);
}

Sample SplitWithBestQuote(std::string_view text, Syntax syntax, const ReadOptions& options) {
  const std::optional<char> stated = options.quote;
  syntax.quote = stated.value_or('"');
  syntax.backslashes = options.backslashes.value_or(HasBackslashedQuote(text, syntax));
  Sample sample = Split(text, syntax);
  if (stated || absl::StrContains(text, '"') || !absl::StrContains(text, '\'')) return sample;
  syntax.quote = '\'';
  Sample single = Split(text, syntax);
  const bool fits = HasSingleQuotedColumn(single) && RegularRows(single) >= RegularRows(sample);
  return fits ? single : sample;
}

}  // namespace

bool StartWithNames(const Sample& sample, size_t first, bool in_any_order) {
  if (first == sample.rows.size()) return false;
  absl::flat_hash_set<std::string_view> names;
  std::vector<uint32_t> counts;
  for (const SampleRow& row : std::span(sample.rows).subspan(first)) {
    if (row.cells.empty()) return false;
    const Cell& cell = row.cells.front();
    if (cell.text.empty() || cell.text == "NA") continue;
    if (!names.insert(cell.text).second) return false;
    if (!IsNumeric(cell.text)) continue;
    uint32_t count = 0;
    if (!ParseAll(cell.text, count)) return false;
    if (cell.quote == '\0' && !in_any_order) counts.push_back(count);
  }
  // Rows may have been dropped from among them.
  return counts.empty() ||
         (counts.size() == names.size() && counts.size() >= kMinCountingRows &&
          std::ranges::is_sorted(counts) && counts.back() - counts.front() < 2 * counts.size());
}

bool HasBackslashedQuote(std::string_view text, const Syntax& syntax) {
  if (syntax.quote == '\0') return false;
  const std::string escape = {'\\', syntax.quote};
  const std::string enders = {syntax.quote, syntax.delimiter, '\r', '\n'};
  for (size_t at = text.find(escape); at != std::string_view::npos;
       at = text.find(escape, at + 1)) {
    if (at + 2 < text.size() && !absl::StrContains(enders, text[at + 2])) return true;
  }
  return false;
}

std::vector<std::string> NamesIn(const SampleRow& row, const Syntax& syntax) {
  std::vector<std::string> names;
  std::string scratch;
  for (const Cell& cell : row.cells) {
    std::string_view name = Unescaped(cell, syntax, scratch);
    // As NumPy writes a header.
    if (names.empty() && cell.quote == '\0') absl::ConsumePrefix(&name, "# ");
    names.emplace_back(absl::StripAsciiWhitespace(name));
  }
  return names;
}

bool IsNumeric(std::string_view text) { return ParseAmount(text).has_value(); }

Sample TakeSample(std::string_view text, bool cr_ends_line, const ReadOptions& options) {
  const auto split = [&](char delimiter) {
    return SplitWithBestQuote(text, {.cr_ends_line = cr_ends_line, .delimiter = delimiter},
                              options);
  };
  if (options.delimiter) return split(*options.delimiter);
  std::optional<Sample> best;
  double best_score = 0;
  for (const char delimiter : kDelimiters) {
    if (!absl::StrContains(text, delimiter)) continue;
    Sample sample = split(delimiter);
    // A decimal comma can stand between commas only in quotes.
    if (delimiter == options.decimal && !HasQuotedComma(sample)) continue;
    const double score = Score(sample) * (delimiter == ' ' ? kBlankWeight : 1);
    if (best && SplitsNumbers(sample, *best)) continue;
    if (score <= best_score && !(best && SplitsNumbers(*best, sample))) continue;
    best_score = score;
    best = std::move(sample);
  }
  return best ? *std::move(best) : split(options.decimal == ',' ? ';' : ',');
}

}  // namespace ballast::io
