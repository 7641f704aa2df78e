#include "core/io/csv/expected_header.h"

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"

#include "core/io/csv/column_profile.h"
#include "core/io/expected_table.h"

namespace ballast::io {
namespace {

using Use = ExpectedColumn::Use;

// How the cells of a row compare with the expected names.
struct NameEvidence {
  NameEvidence(const Sample& sample, size_t row, const ExpectedTable& expected) {
    if (!expected.has_names) return;
    const ColumnPlaces places = expected.ByName(NamesIn(sample.rows[row], sample.syntax));
    has_every_feature = !places.empty();
    std::optional<int> last;
    for (int i = 0; i < std::ssize(places); ++i) {
      const ExpectedColumn& column = expected.columns[i];
      // A column that had no name in training is not named here either.
      const bool is_unnamed = column.name == absl::StrCat("column_", i + 1);
      if (!places[i]) {
        has_every_feature &= column.use == Use::kNone || i == expected.label || is_unnamed;
        continue;
      }
      ++matches;
      words += !IsNumeric(column.name);
      is_in_order &= last < places[i];
      are_digits &= column.name.size() == 1;
      last = places[i];
    }
    has_every_feature &= matches > 0;
  }

  // Small numbers in another order, such as 1,0,2 for pandas' 0,1,2, are as likely to be a row.
  bool is_ambiguous() const { return words == 0 && are_digits && !is_in_order; }

  bool has_every_feature = false;
  int matches = 0;
  int words = 0;  // The matches that are not numbers.
  bool is_in_order = true;
  bool are_digits = true;
};

// How they compare with the expected values, if the columns are matched by position.
struct ValueEvidence {
  ValueEvidence(const SampleRow& row, const ReadOptions& options) {
    const ExpectedTable& expected = *options.expected;
    const MissingMarks marks(MissingValuesOf(options));
    const ColumnPlaces places = expected.ByPosition(row.cells.size());
    has_places = !places.empty();
    for (size_t i = 0; i < places.size(); ++i) {
      if (!places[i]) continue;
      const std::string_view text = row.cells[*places[i]].text;
      categories += expected.columns[i].categories.contains(text);
      if (expected.columns[i].use != Use::kNumbers) continue;
      if (marks.Classify(text) == MissingMarks::Kind::kValue) ++(IsNumeric(text) ? numbers : texts);
    }
  }

  bool is_row() const { return categories > 0 || numbers > texts; }

  bool has_places = false;
  int numbers = 0;
  int texts = 0;       // Where numbers belong.
  int categories = 0;  // That the model knows.
};

// The row that names every feature. Names that are all numbers count only at the top, since rows
// further down may hold those numbers by chance.
std::optional<size_t> FindNames(const Sample& sample, const ReadOptions& options, size_t top) {
  if (options.header == false) return std::nullopt;
  const size_t end = std::min(options.skip_lines ? 1 : kMaxRowsAboveHeader, sample.rows.size());
  for (size_t row = 0; row < end; ++row) {
    const NameEvidence names(sample, row, *options.expected);
    if (names.has_every_feature && (names.words > 0 || row <= top)) return row;
  }
  return std::nullopt;
}

// 2 if a row names the features and is as wide as the others, 1 if their positions fit, or else 0.
int Fit(const Sample& sample, const ReadOptions& options) {
  if (sample.rows.empty()) return 0;
  const std::optional<size_t> names = FindNames(sample, options, /*top=*/0);
  if (names && sample.rows[*names].cells.size() == sample.width) return 2;
  return !names && ValueEvidence(sample.rows.back(), options).is_row() ? 1 : 0;
}

// A row of units is expected only if the training table had the same one.
HeaderGuess HeaderAt(size_t row, const Sample& sample, const ExpectedTable& expected) {
  const bool has_units =
      row + 1 < sample.rows.size() && sample.rows[row + 1].record.text == expected.record.units_row;
  return {.header = row,
          .stands_out = !std::ranges::all_of(sample.rows[row].cells, IsNumeric, &Cell::text),
          .body = row + 1 + has_units};
}

}  // namespace

Sample TakeExpectedSample(std::string_view text, bool cr_ends_line, const ReadOptions& options) {
  Sample best = TakeSample(text, cr_ends_line, options);
  int best_fit = Fit(best, options);
  ReadOptions trial = options;
  for (const char delimiter : kDelimiters) {
    if (options.delimiter || best_fit == 2) break;
    trial.delimiter = delimiter;
    Sample sample = TakeSample(text, cr_ends_line, trial);
    const int fit = Fit(sample, options);
    if (fit <= best_fit) continue;
    best = std::move(sample);
    best_fit = fit;
  }
  return best;
}

HeaderGuess FindExpectedHeader(const Sample& sample, const ReadOptions& options) {
  const ExpectedTable& expected = *options.expected;
  const HeaderGuess guess = FindHeader(sample, options);
  const size_t top = guess.header.value_or(guess.body);
  if (const std::optional<size_t> names = FindNames(sample, options, top)) {
    if (!options.header && NameEvidence(sample, *names, expected).is_ambiguous()) {
      return {.is_ambiguous = true, .body = *names};
    }
    return HeaderAt(*names, sample, expected);
  }
  if (options.header == true) return HeaderAt(top, sample, expected);
  // A row with few cells filled looks like a title.
  for (size_t row = 0; row < top; ++row) {
    const bool is_whole = sample.rows[row].cells.size() == sample.width;
    if (is_whole && ValueEvidence(sample.rows[row], options).is_row()) return {.body = row};
  }
  const ValueEvidence values(sample.rows[top], options);
  if (options.header == false || values.categories > 0) return {.body = top};
  // A header that lacks some features gets an error that names them.
  if (NameEvidence(sample, top, expected).words > 0) return HeaderAt(top, sample, expected);
  if (values.texts > 0 && !values.is_row()) return HeaderAt(top, sample, expected);
  if (!guess.header) return {.body = top};
  if (!values.has_places || (expected.has_names && !values.is_row())) {
    return HeaderAt(top, sample, expected);
  }
  return {.is_ambiguous = true, .body = top};
}

}  // namespace ballast::io
