#include "core/io/csv/header_finder.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <ranges>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"

#include "core/io/columns/label_names.h"
#include "core/io/csv/column_profile.h"
#include "core/io/expected_table.h"
#include "core/io/text/amounts.h"
#include "core/io/text/numbers.h"

namespace ballast::io {
namespace {

constexpr int kFirstYear = 1900;
constexpr int kLastYear = 2100;
// Fewer numbers than this count up by chance.
constexpr size_t kMinCountingNames = 3;
// Fewer numbers than this rise, or fall, by chance.
constexpr size_t kMinSortedNames = 7;
// Fewer rows than this do not show what a column's values are like.
constexpr size_t kMinRowsBelow = 4;

// How a row compares with the columns that hold numbers or dates further down.
struct Evidence {
  size_t texts = 0;
  size_t dates = 0;
  std::vector<double> numbers;
  size_t distinct = 0;  // Of all its cells that are not empty.

  size_t values() const { return dates + numbers.size(); }
};

template <typename IsStep>
bool StepsBy(const std::vector<double>& numbers, IsStep is_step) {
  return std::ranges::adjacent_find(numbers, std::not_fn(is_step)) == numbers.end();
}

bool IsSorted(const std::vector<double>& numbers) {
  return StepsBy(numbers, std::less()) || StepsBy(numbers, std::greater());
}

bool IsYear(double number) {
  return number >= kFirstYear && number <= kLastYear && number == std::trunc(number);
}

bool CountsFromZeroOrAYear(const std::vector<double>& numbers) {
  return StepsBy(numbers, [](double a, double b) { return b == a + 1; }) &&
         (numbers[0] == 0 || IsYear(numbers[0]));
}

// Returns whether the numbers are in an order that measurements would not have by chance.
bool IsSeries(const std::vector<double>& numbers) {
  constexpr double kRounding = 1e-6;
  if (numbers.size() < 2 || !IsSorted(numbers)) return false;
  if (CountsFromZeroOrAYear(numbers) || std::ranges::all_of(numbers, IsYear)) return true;
  const double step = numbers[1] - numbers[0];
  const auto is_even = [&](double a, double b) { return std::abs((b - a) / step - 1) < kRounding; };
  return numbers.size() >= (StepsBy(numbers, is_even) ? kMinCountingNames : kMinSortedNames);
}

class HeaderFinder {
 public:
  HeaderFinder(const Sample& sample, const ReadOptions& options)
      : sample_(sample),
        options_(options),
        marks_(MissingValuesOf(options)),
        typed_(sample.width),
        dated_(sample.width) {
    // The later half is below any header, but joined files repeat it.
    std::vector<int> balance(sample.width);
    for (size_t row = sample.rows.size() / 2; row < sample.rows.size(); ++row) {
      if (cells(row).size() != sample.width) continue;
      for (size_t i = 0; i < sample.width; ++i) {
        const std::string_view text = cells(row)[i].text;
        if (IsNumeric(text) || LooksLikeDate(text)) {
          ++balance[i];
          dated_[i] = dated_[i] || !IsNumeric(text);
        } else if (!IsMissing(text) && !AreSame(row, 0)) {
          --balance[i];
        }
      }
    }
    for (size_t i = 0; i < sample.width; ++i) typed_[i] = balance[i] > 0;
  }

  HeaderGuess Guess() const {
    HeaderGuess guess = FindNames();
    if (!guess.header) return {.is_ambiguous = guess.is_ambiguous, .body = FirstBelowTitles()};
    guess.stands_out |= Weigh(*guess.header).texts > 0;
    guess.body = *guess.header + 1;
    const bool may_skip = !options_.skip_lines && guess.body + 1 < sample_.rows.size();
    if (may_skip && HoldsUnits(guess.body)) ++guess.body;
    return guess;
  }

 private:
  const std::vector<Cell>& cells(size_t row) const { return sample_.rows[row].cells; }
  bool AreSame(size_t a, size_t b) const {
    return sample_.rows[a].record.text == sample_.rows[b].record.text;
  }
  bool IsMissing(std::string_view text) const {
    return marks_.Classify(text) != MissingMarks::Kind::kValue;
  }

  HeaderGuess FindNames() const {
    if (options_.header == false) return {};
    const bool has_types = std::ranges::find(typed_, true) != typed_.end();
    if (const auto named = has_types ? FindAboveValues() : std::nullopt) {
      return {.header = named,
              .is_doubtful = !options_.header && RecurringWords(*named) >= Weigh(*named).texts};
    }
    const size_t top = FirstBelowTitles();
    if (options_.header) return {.header = top};
    if (has_types && TellsByTypes(top)) return GuessOfNumbers(top);
    const std::optional<bool> is_header = has_types ? HeadsRowNames(top) : IsUnlikeRest(top);
    if (is_header == false) return {};
    return {.header = top, .is_doubtful = !is_header.has_value()};
  }

  // Not if the only numbers are in a first column that the row leaves empty, as above row names.
  bool TellsByTypes(size_t row) const {
    const bool skips_first = cells(row).size() > 1 && cells(row)[0].text.empty();
    return std::find(typed_.begin() + (skips_first && !typed_.empty()), typed_.end(), true) !=
           typed_.end();
  }

  Evidence Weigh(size_t row) const {
    Evidence evidence;
    absl::flat_hash_set<std::string_view> distinct;
    for (size_t i = 0; i < cells(row).size(); ++i) {
      const std::string_view text = cells(row)[i].text;
      if (!text.empty()) distinct.insert(text);
      if (i >= typed_.size() || !typed_[i] || IsMissing(text)) continue;
      if (const std::optional<Number> number = ParseAmount(text)) {
        evidence.numbers.push_back(number->value);
      } else {
        ++(dated_[i] && LooksLikeDate(text) ? evidence.dates : evidence.texts);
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
      // A row with "unknown" for its numbers still has the categories of the others.
      if (fits && RecurringWords(row) > evidence.texts) break;
      const std::pair rank(2 * evidence.distinct > sample_.width, evidence.distinct);
      if (evidence.texts > 0 && evidence.values() == 0 && rank > best_rank &&
          (rank.first || row == FirstBelowTitles())) {
        best = row;
        best_rank = rank;
      }
    }
    return best;
  }

  // For a row with numbers above numbers. These may be names too: pandas' 0,1,2, years, or
  // wavelengths. Then they form a series, or are unlike the numbers below them, and the words
  // beside them are names as well.
  HeaderGuess GuessOfNumbers(size_t row) const {
    const Evidence evidence = Weigh(row);
    const std::vector<double>& numbers = evidence.numbers;
    if (RecurringWords(row) > evidence.texts || sample_.rows.size() == 1) return {};
    const bool has_names = evidence.texts > 0 || HeadsCategories(row);
    const bool is_series = IsSeries(numbers);
    const bool stands_apart = !numbers.empty() && StandsApart(row);
    // Y may be a rare class.
    const bool names_label = std::ranges::any_of(
        cells(row), [](const Cell& cell) { return cell.text != "Y" && NamesALabel(cell.text); });
    if (has_names && (is_series || names_label)) {
      return {.header = row, .is_doubtful = !names_label && !stands_apart, .stands_out = true};
    }
    if (is_series && stands_apart) return {.header = row};
    const bool counts = numbers.size() >= kMinCountingNames && CountsFromZeroOrAYear(numbers);
    const bool has_texts =
        evidence.texts > evidence.values() ||
        (evidence.texts > 0 && evidence.dates == 0 && (IsSorted(numbers) || stands_apart));
    if (counts || has_texts) return {.header = row, .is_doubtful = true};
    return {.is_ambiguous = has_names && stands_apart && !HasCopyBelow(row)};
  }

  bool HasCopyBelow(size_t row) const {
    return std::ranges::any_of(std::views::iota(row + 1, sample_.rows.size()),
                               [&](size_t later) { return AreSame(later, row); });
  }

  // Returns whether the row has a word of its own above a column whose other words repeat.
  bool HeadsCategories(size_t row) const {
    const size_t below = sample_.rows.size() - row - 1;
    for (size_t i = 0; below >= kMinRowsBelow && i < std::min(cells(row).size(), sample_.width);
         ++i) {
      if (typed_[i] || IsMissing(cells(row)[i].text)) continue;
      absl::flat_hash_set<std::string_view> words;
      for (size_t later = row + 1; later < sample_.rows.size(); ++later) {
        if (i < cells(later).size()) words.insert(cells(later)[i].text);
      }
      if (2 * words.size() <= below) return true;
    }
    return false;
  }

  // Returns whether each of the row's numbers lies outside the range of its column, or is whole
  // where all the others have decimals.
  bool StandsApart(size_t row) const {
    if (sample_.rows.size() - row - 1 < kMinRowsBelow) return false;
    for (size_t i = 0; i < std::min(cells(row).size(), sample_.width); ++i) {
      const std::optional<Number> own = typed_[i] ? ParseAmount(cells(row)[i].text) : std::nullopt;
      if (!own) continue;
      bool has_lower = false;
      bool has_higher = false;
      bool has_same_kind = false;
      for (size_t later = row + 1; later < sample_.rows.size(); ++later) {
        if (i >= cells(later).size() || AreSame(later, row)) continue;
        const std::optional<Number> other = ParseAmount(cells(later)[i].text);
        has_lower |= other && other->value <= own->value;
        has_higher |= other && other->value >= own->value;
        has_same_kind |= other && other->kind == own->kind;
      }
      if (has_lower && has_higher && (has_same_kind || own->kind == Number::Kind::kReal))
        return false;
    }
    return true;
  }

  // The next two say whether a row is the header, or nothing if it only may be.

  // In a table of text alone, values come again and names do not.
  std::optional<bool> IsUnlikeRest(size_t row) const {
    const size_t recurring = RecurringWords(row, /*in_copies=*/true);
    if (recurring == 0) return true;
    return 2 * recurring >= cells(row).size() ? std::optional(false) : std::nullopt;
  }

  // The same, where the numbers may be the rows' names. Those usually count up from 0 or 1.
  std::optional<bool> HeadsRowNames(size_t row) const {
    const auto starts = [&](size_t below, std::string_view text) {
      return row + below < sample_.rows.size() && !cells(row + below).empty() &&
             cells(row + below)[0].text == text;
    };
    const bool counts = (starts(1, "0") && starts(2, "1")) || (starts(1, "1") && starts(2, "2"));
    return IsUnlikeRest(row) == counts ? std::optional(counts) : std::nullopt;
  }

  // The row's cells in columns of text that come again further down, if `in_copies` even where the
  // whole row does.
  size_t RecurringWords(size_t row, bool in_copies = false) const {
    size_t recurring = 0;
    for (size_t i = 0; i < std::min(cells(row).size(), sample_.width); ++i) {
      const std::string_view word = cells(row)[i].text;
      bool recurs = false;
      for (size_t later = row + 1; !typed_[i] && !recurs && later < sample_.rows.size(); ++later) {
        recurs = i < cells(later).size() && cells(later)[i].text == word &&
                 (in_copies || !AreSame(later, row));
      }
      recurring += recurs && !IsMissing(word);
    }
    return recurring;
  }

  // A row of "kg" or "-" above the numbers, rather than one with a stray word in it.
  bool HoldsUnits(size_t row) const {
    const Evidence evidence = Weigh(row);
    if (cells(row).size() != sample_.width || evidence.values() > 0) return false;
    if (evidence.texts == 0) {
      const auto count = [&](std::string_view text) {
        return std::ranges::count(cells(row), text, &Cell::text);
      };
      return count("-") > 1 && count("-") + count("") == sample_.width;
    }
    size_t words = 0;
    for (size_t i = 0; i < sample_.width; ++i)
      words += !typed_[i] && !IsMissing(cells(row)[i].text);
    return (evidence.texts > 1 || (words == 0 && sample_.width > 1)) && RecurringWords(row) == 0;
  }

  const Sample& sample_;
  const ReadOptions& options_;
  const MissingMarks marks_;
  std::vector<bool> typed_;  // This says whether a column holds numbers or dates.
  std::vector<bool> dated_;  // This says whether some of those are dates.
};

}  // namespace

HeaderGuess FindHeader(const Sample& sample, const ReadOptions& options) {
  return HeaderFinder(sample, options).Guess();
}

}  // namespace ballast::io
