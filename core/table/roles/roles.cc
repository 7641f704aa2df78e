#include "core/table/roles/roles.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "absl/strings/ascii.h"
#include "arrow/record_batch.h"
#include "arrow/type.h"

#include "base/status_macros.h"
#include "core/io/columns/column_tags.h"
#include "core/table/numbers.h"
#include "core/table/roles/cell_forms.h"
#include "core/table/roles/column_names.h"

namespace ballast::table {
namespace {

// Numbers of distinct values.
constexpr int64_t kLeastDates = 3;      // Fewer may look like dates by chance.
constexpr int64_t kLeastEntities = 10;  // Fewer customers or accounts are categories.
constexpr int64_t kFewValues = 24;      // So few numbers lose little by being categories.
constexpr int64_t kManyValues = 50;     // Fewer can be distinct by chance.
constexpr int64_t kVeryManyIds = 1000;  // These are no categories, however often each comes.
constexpr int64_t kVeryManyCodes = 10'000;
constexpr int64_t kLeastCodesAmongNumbers = 3;  // Fewer may be slips of the finger.

// Cells for each distinct value.
constexpr double kNearlyDistinct = 1.1;
constexpr double kMostlyDistinct = 2;
constexpr double kRepeatsWell = 10;
constexpr double kRepeatsTooOftenForAKey = 100;

// A count starts no higher than the first, or else stays below the second.
constexpr double kHighestCountStart = 10;
constexpr double kSmallNumber = 100;

// A counter skips at most every other number.
constexpr double kWidestCounterStep = 2;
constexpr double kRowNumberStart = 0.1;  // Of the largest.
constexpr size_t kShortestKey = 5;
constexpr size_t kShortestKeyOfAnyWidth = 8;
// Of the distinct values. Some hashes have too few digits by chance.
constexpr double kLeastKeyShare = 0.75;
// Text among few numbers is stray up to this share of the cells, and a category beyond it.
constexpr double kStrayShare = 0.02;
constexpr int64_t kLeastCellsAroundAStray = 10;

bool NamesAKey(NameHint hint) {
  return hint == NameHint::kEntity || hint == NameHint::kEventNumber || hint == NameHint::kId ||
         hint == NameHint::kUnit || hint == NameHint::kCode;
}

bool HasOneWidth(const CellFacts& facts) { return facts.shortest == facts.longest; }

bool IsDense(const CellFacts& facts) {
  return facts.numbers == facts.cells && facts.high - facts.low < kWidestCounterStep * facts.cells;
}

bool IsNearlyDistinct(const ColumnSurvey& survey, int64_t least_values) {
  return survey.distinct() >= least_values && survey.cells_per_value() <= kNearlyDistinct;
}

// Returns whether there are too many values for categories, unless each has `cells_of_a_category`.
bool HasManyIds(const ColumnSurvey& survey, double cells_of_a_category) {
  return survey.distinct() > kVeryManyIds || !survey.complete ||
         (survey.distinct() >= kManyValues && survey.cells_per_value() < cells_of_a_category);
}

// Returns whether the values themselves say that each is somebody's: hashes, addresses, or
// `user_17`.
bool HoldsPersonalKeys(const ColumnSurvey& survey) {
  if (survey.distinct() < kManyValues || survey.facts.numbers == survey.facts.cells) return false;
  int64_t others = 0;
  for (const ColumnSurvey::Value& value : survey.values) {
    others += !IsHashOrEmailText(value.text) &&
              (FormOf(value.text) != CellForm::kCode || HintOf(value.text) != NameHint::kEntity);
    if (others > (1 - kLeastKeyShare) * survey.distinct()) return false;
  }
  return true;
}

// Returns whether a column such as `order_number` counts a customer's orders, rather than naming
// each.
bool HoldsCounts(const ColumnSurvey& survey) {
  const CellFacts& facts = survey.facts;
  if (2 * facts.numbers <= facts.cells) return false;
  const bool are_small = facts.high < kSmallNumber;
  if (survey.cells_per_value() > kRepeatsWell) return are_small || facts.low <= kHighestCountStart;
  return are_small && survey.distinct() < kManyValues &&
         survey.cells_per_value() >= kMostlyDistinct;
}

bool HoldsDates(NameHint hint, const ColumnSurvey& survey) {
  const CellFacts& facts = survey.facts;
  if (facts.numbers < facts.cells) {
    return facts.all_date_text && facts.odd.form != CellForm::kMissingMark && !NamesAKey(hint);
  }
  if (facts.dates == 0 || NamesAKey(hint)) return false;
  if (hint == NameHint::kDate) return facts.date_forms != 0;
  if (hint == NameHint::kTime) return (facts.date_forms & (kCalendarDate | kUnixTime)) != 0;
  return (facts.date_forms & kCalendarDate) != 0 && survey.distinct() >= kLeastDates;
}

// For whole numbers or text. Nothing if the name and the values do not make it a key.
std::optional<Role> RoleOfKey(NameHint hint, const ColumnSurvey& survey) {
  const CellFacts& facts = survey.facts;
  const bool mostly_distinct = survey.cells_per_value() < kMostlyDistinct;
  const auto identifier_if = [](bool is_one) {
    return is_one ? Role::kIdentifier : Role::kCategorical;
  };
  // A flag such as `phone` or `id_verified`.
  if (facts.numbers == facts.cells && facts.low >= 0 && facts.high <= 1 && !mostly_distinct) {
    return std::nullopt;
  }
  switch (hint) {
    case NameHint::kRowNumber:
      if (survey.cells_per_value() <= kNearlyDistinct) return Role::kIdentifier;
      // The row numbers of joined tables repeat, but rows that share one have nothing in common.
      // Unlike an index of prices, they start near 0.
      return facts.numbers == facts.cells && facts.low <= 1 + kRowNumberStart * facts.high
                 ? std::optional(Role::kCarried)
                 : std::nullopt;
    case NameHint::kEventNumber:
      if (HoldsCounts(survey)) return std::nullopt;
      [[fallthrough]];
    case NameHint::kEntity:
      // A few words under `subject` or `account` are kinds of them.
      if (facts.odd.form == CellForm::kWord && survey.distinct() < kManyValues) {
        return identifier_if(mostly_distinct);
      }
      return identifier_if(mostly_distinct || survey.distinct() >= kLeastEntities);
    case NameHint::kUnit:
      if (facts.cells == 0) return std::nullopt;
      return identifier_if(survey.distinct() >= (mostly_distinct ? kLeastEntities : kManyValues));
    case NameHint::kId:
      return identifier_if(mostly_distinct || HasManyIds(survey, kRepeatsWell) ||
                           HoldsPersonalKeys(survey));
    case NameHint::kCode:
      if (facts.cells == 0) return std::nullopt;
      return identifier_if(IsNearlyDistinct(survey, kManyValues) || !survey.complete ||
                           survey.distinct() > kVeryManyCodes);
    case NameHint::kNumbered:
      if (IsNearlyDistinct(survey, kLeastEntities) && (HasOneWidth(facts) || IsDense(facts))) {
        return Role::kIdentifier;
      }
      return std::nullopt;
    default:
      return std::nullopt;
  }
}

// No measurement fills a range of integers without ever repeating.
bool CountsRows(const ColumnSurvey& survey) {
  return !survey.facts.has_fractions && survey.distinct() >= kManyValues &&
         survey.cells_per_value() == 1 && IsDense(survey.facts);
}

// The distinct values of a text column, by form.
struct Forms {
  explicit Forms(const ColumnSurvey& survey) {
    for (const ColumnSurvey::Value& value : survey.values) {
      const CellForm form = FormOf(value.text);
      const bool is_plain = form == CellForm::kNumber || form == CellForm::kLocalNumber;
      numerals += is_plain || form == CellForm::kWithUnit;
      codes += form == CellForm::kCode;
      words += form == CellForm::kWord;
      if (!is_plain && form != CellForm::kBlank) odd_cells += value.cells;
    }
  }

  int64_t numerals = 0;
  int64_t codes = 0;
  int64_t words = 0;
  int64_t odd_cells = 0;
};

// Returns whether the column has a few small whole numbers, and otherwise only values such as `3+`.
bool IsOpenEndedScale(const ColumnSurvey& survey) {
  const CellFacts& facts = survey.facts;
  if (facts.numbers == 0 || facts.numbers == facts.cells || facts.has_fractions ||
      facts.high >= kSmallNumber || survey.distinct() > kFewValues) {
    return false;
  }
  return std::ranges::all_of(survey.values, [&](const ColumnSurvey::Value& value) {
    return FormOf(value.text) <= CellForm::kNumber ||
           IsOpenEndText(value.text, facts.low, facts.high);
  });
}

// Returns whether a text column is meant as numbers, whether or not all of its cells are.
bool IsMeantAsNumbers(NameHint hint, const ColumnSurvey& survey) {
  const CellFacts& facts = survey.facts;
  if (IsOpenEndedScale(survey)) return false;
  const Forms forms(survey);
  const bool has_codes =
      (facts.has_leading_zeros && !facts.has_fractions) || forms.codes >= kLeastCodesAmongNumbers;
  if ((has_codes && hint != NameHint::kQuantity) || forms.numerals < 2) return false;
  if (forms.numerals > 2 * (forms.codes + forms.words)) {
    if (forms.numerals > kFewValues) return true;
    if (forms.numerals > 2 && survey.cells_per_value() < kMostlyDistinct) return true;
  }
  // Among a few numbers, text such as `never` or `X` is one more category, unless it is rare.
  const std::string& odd = facts.odd.text;
  if (forms.odd_cells == 0 || (odd.size() == 1 && absl::ascii_isalpha(odd[0]))) return false;
  return facts.cells >= kLeastCellsAroundAStray &&
         forms.odd_cells <= std::max(1.0, kStrayShare * facts.cells);
}

RoleGuess GuessOfText(NameHint hint, const ColumnSurvey& survey, bool is_declared_text) {
  const CellFacts& facts = survey.facts;
  const bool all_numbers = facts.numbers == facts.cells;
  const bool are_keys = facts.all_key_text && HasOneWidth(facts) && facts.longest >= kShortestKey &&
                        hint != NameHint::kQuantity;
  // Text of digits alone is a code if an int64 could not hold it, or if all of it has one width.
  const bool are_long_codes =
      all_numbers && !facts.has_fractions && (are_keys || facts.high >= 0x1p63);
  if (!is_declared_text && !are_long_codes && IsMeantAsNumbers(hint, survey)) {
    return {.role = Role::kNumeric, .has_stray_cells = !all_numbers};
  }
  const bool are_long_keys =
      facts.all_key_text && facts.shortest >= kShortestKeyOfAnyWidth && hint != NameHint::kQuantity;
  const bool identifies =
      IsNearlyDistinct(survey, kManyValues) || HoldsPersonalKeys(survey) ||
      ((are_keys || are_long_keys) && HasManyIds(survey, kRepeatsTooOftenForAKey));
  return {.role = identifies ? Role::kIdentifier : Role::kCategorical};
}

}  // namespace

absl::StatusOr<bool> MayBeNoQuantity(const Rows& first, int column, int64_t rows) {
  std::vector<double> numbers(first.size());
  for (size_t b = 0; b < first.blocks().size(); ++b) {
    const Block& block = first.blocks()[b];
    RETURN_IF_ERROR(ReadNumbers(*block.batch->column(column), 0,
                                std::span(numbers).subspan(first.start(b), block.size())));
  }
  std::erase_if(numbers, [](double number) { return std::isnan(number); });
  const arrow::Field& field = *first.schema().field(column);
  const auto all_dates = [&](uint8_t forms) {
    return std::ranges::all_of(numbers, [&](double number) {
      return IsDatePlaceholder(number) || (DateFormsOf(number) & forms) != 0;
    });
  };
  if (numbers.empty() || io::HasTag(field, io::ColumnTag::kRowIndex)) return true;
  if (all_dates(kCalendarDate) && !std::ranges::all_of(numbers, IsDatePlaceholder)) return true;
  const NameHint hint = HintOf(field.name());
  if (hint == NameHint::kDate || hint == NameHint::kTime) return all_dates(kLongNumber);
  if (hint == NameHint::kQuantity) return false;
  const auto is_whole = [](double number) { return number == std::trunc(number); };
  if (!std::ranges::all_of(numbers, is_whole)) return false;
  if (hint != NameHint::kNone) return true;
  std::ranges::sort(numbers);
  return std::ranges::adjacent_find(numbers) == numbers.end() &&
         numbers.back() - numbers.front() < kWidestCounterStep * rows;
}

RoleGuess GuessRole(const arrow::Field& field, const ColumnSurvey& survey, bool is_declared_text) {
  const NameHint hint = HintOf(field.name());
  const bool is_text = KindOf(*field.type()) == Kind::kText;
  // An index is no feature. Rows that share a value of it are one thing only if its name says so.
  if (io::HasTag(field, io::ColumnTag::kRowIndex)) {
    const bool identifies = survey.cells_per_value() <= kNearlyDistinct ||
                            (NamesAKey(hint) && RoleOfKey(hint, survey) == Role::kIdentifier);
    return {.role = identifies ? Role::kIdentifier : Role::kCarried};
  }
  if (!(is_text && is_declared_text) && HoldsDates(hint, survey)) return {.role = Role::kCarried};
  if (!survey.facts.has_fractions || (is_text && hint == NameHint::kCode) ||
      2 * survey.facts.numbers < survey.facts.cells) {
    if (const std::optional<Role> role = RoleOfKey(hint, survey)) return {.role = *role};
  }
  if (is_text) return GuessOfText(hint, survey, is_declared_text);
  if (io::HasTag(field, io::ColumnTag::kCategories)) return {.role = Role::kCategorical};
  if (hint == NameHint::kNone && CountsRows(survey)) {
    return {.role = Role::kIdentifier, .is_counter = true};
  }
  return {.role = Role::kNumeric};
}

bool LabelHasStrayCells(const ColumnSurvey& survey) {
  // Labels such as `5 stars` are classes, unless most are bare numbers.
  return survey.facts.odd.form > CellForm::kLocalNumber &&
         2 * survey.facts.numbers > survey.facts.cells && IsMeantAsNumbers(NameHint::kNone, survey);
}

}  // namespace ballast::table
