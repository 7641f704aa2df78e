#include "core/io/csv/column_profile.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

#include "base/status_macros.h"
#include "base/text.h"
#include "core/io/text/long_decimal.h"
#include "core/io/text/short_decimal.h"

namespace ballast::io {
namespace {

constexpr std::string_view kMarks[] = {"?",    "NA",   "N/A",    "n/a",  "NaN", "nan",
                                       "NULL", "null", "<null>", "#N/A", "\\N", "<NA>"};
constexpr std::string_view kNumberMarks[] = {"-",       "--",      ".",      "None",  "na",
                                             "NAN",     "-nan",    "Null",   "#NUM!", "#REF!",
                                             "#DIV/0!", "#VALUE!", "#NAME?", "#NULL!"};
// Enough of a cell for a message.
constexpr size_t kExampleBytes = 64;

// Most text starts and ends with a letter. Of numbers and amounts, only inf does.
bool MayBeANumber(std::string_view text) {
  return !text.empty() && (!absl::ascii_isalpha(text[0]) || !absl::ascii_isalpha(text.back()) ||
                           absl::ascii_tolower(text[0]) == 'i');
}

// As to_chars would write it.
bool IsPlainInteger(std::string_view text) {
  if (text.starts_with('-')) text.remove_prefix(1);
  return std::ranges::all_of(text, absl::ascii_isdigit) && !HasLeadingZero(text);
}

}  // namespace

constinit const std::array<bool, 256> MissingMarks::kStartsAMark = []() noexcept {
  std::array<bool, 256> starts = {};
  for (const std::string_view mark : kMarks) starts[mark.front()] = true;
  for (const std::string_view mark : kNumberMarks) starts[mark.front()] = true;
  return starts;
}();

MissingMarks::Kind MissingMarks::LookUp(std::string_view text) const {
  const auto is_in = [&](const auto& marks) {
    return std::ranges::find(marks, text) != std::end(marks);
  };
  if (text.empty()) return Kind::kMissing;
  if (is_stated()) return is_in(stated_) ? Kind::kMissing : Kind::kValue;
  return is_in(kMarks) ? Kind::kMissing : is_in(kNumberMarks) ? Kind::kMissingNumber : Kind::kValue;
}

void ColumnProfile::Example::Note(std::string_view cell, int32_t at) {
  if (!text.empty()) return;
  text = cell.substr(0, kExampleBytes);
  line = at;
}

void ColumnProfile::Example::Merge(const Example& later, const Place& place) {
  if (!text.empty() || later.text.empty()) return;
  text = later.text;
  where = place.PartAndLine(later.line);
}

void ColumnProfile::Reading::Add(const std::optional<Number>& number, std::string_view cell,
                                 int32_t line, char decimal) {
  if (!number) return misfit.Note(cell, line);
  amounts.Add(cell, decimal);
  has_reals |= number->kind == Number::Kind::kReal;
  has_marks = has_marks || cell.find_first_of(".,") != std::string_view::npos;
  has_long_integers |= number->kind == Number::Kind::kLongInteger;
}

void ColumnProfile::Reading::Merge(const Reading& later, const Place& place) {
  misfit.Merge(later.misfit, place);
  amounts.Merge(later.amounts);
  has_reals |= later.has_reals;
  has_marks |= later.has_marks;
  has_long_integers |= later.has_long_integers;
}

// Most cells can tell little that those above them have not. False for any other.
[[gnu::always_inline]] inline bool ColumnProfile::AddShortNumber(std::string_view text) {
  const std::optional<ShortDecimal> number = ShortDecimal::Read(text);
  if (!number || number->has_leading_zero) return false;
  if (number->has_point) {
    if (!has_decimal_points()) return false;
    point_.amounts.AddPlain(number->decimals);
    mark_counts_.AddPlain(text, number->decimals);
    spellings_.AddIfSmallWhole(number->real(), text);
    few_spellings_.Add(number->spelling);
  } else {
    has_plain_integers_ = true;
    few_spellings_.AddInteger(number->integer());
  }
  ++numbers_;
  return true;
}

// The same for a fraction that is too long for that.
[[gnu::always_inline]] inline bool ColumnProfile::AddLongFraction(std::string_view text) {
  const int decimals = DecimalsOfLongFraction(text);
  if (decimals == 0 || !has_decimal_points()) return false;
  point_.amounts.AddPlain(decimals);
  mark_counts_.AddPlain(text, decimals);
  few_spellings_.GiveUp();
  ++numbers_;
  return true;
}

void ColumnProfile::Add(CellColumn cells, std::span<const Record> rows, Declared declared,
                        const MissingMarks& marks) {
  const bool may_be_number = declared != Declared::kText && declared != Declared::kDate;
  const bool expects_numbers = may_be_number && texts_ <= numbers_ && !marks.is_stated();
  for (size_t row = 0; row < cells.size(); ++row) {
    const Cell& cell = cells[row];
    const bool is_usual =
        expects_numbers && (AddShortNumber(cell.text) || AddLongFraction(cell.text));
    if (!is_usual && !AddOther(cell, rows[row].line, may_be_number, marks)) continue;
    if (quote_ == '\0') quote_ = cell.quote;
    has_bare_values_ |= cell.quote == '\0';
    all_padded_ &= cell.padded;
  }
}

// False for a missing cell.
bool ColumnProfile::AddOther(const Cell& cell, int32_t line, bool may_be_number,
                             const MissingMarks& marks) {
  const bool has_padding = cell.quote != '\0' && !cell.text.empty() &&
                           (cell.text.front() <= ' ' || cell.text.back() <= ' ');
  const std::string_view text = has_padding ? absl::StripAsciiWhitespace(cell.text) : cell.text;
  if (may_be_number && MayBeANumber(text) && AddNumber(text, line, marks)) return true;
  const MissingMarks::Kind kind = marks.Classify(text);
  if (kind == MissingMarks::Kind::kValue) {
    AddText(text, line);
    return true;
  }
  marks_ += !text.empty();
  if (kind == MissingMarks::Kind::kMissing && cell.quote == '\0') {
    has_bare_marks_ = true;
    if (!first_mark_) first_mark_ = text;
  } else if (kind == MissingMarks::Kind::kMissing && first_quoted_mark_.empty()) {
    first_quoted_mark_ = cell.quote + std::string(text) + cell.quote;
  }
  // Only a column that quotes a value can be said to quote all of them.
  has_bare_values_ |= kind == MissingMarks::Kind::kMissingNumber && cell.quote == '\0';
  return false;
}

bool ColumnProfile::AddNumber(std::string_view text, int32_t line, const MissingMarks& marks) {
  if (marks.is_stated() && marks.Classify(text) != MissingMarks::Kind::kValue) return false;
  const bool is_short = text.size() <= kWordBytes;
  if (is_short && AddShortNumber(text)) return true;
  const bool is_fraction = IsPlainFraction(text);
  if (is_fraction && !is_short && has_decimal_points()) {
    point_.amounts.AddPlainFraction(text);
    mark_counts_.Add(text, '.');
    few_spellings_.GiveUp();
    ++numbers_;
    return true;
  }
  if (int64_t integer = 0; ParseAll(text, integer) && IsPlainInteger(text)) {
    has_plain_integers_ = true;
    ++numbers_;
    return true;
  }
  const std::optional<Number> point = ParseAmount(text, '.');
  if (point && std::isnan(point->value)) return false;
  std::optional<Number> comma;
  if (!point || comma_.fits()) comma = ParseAmount(text, ',');
  if (!point && !comma) return false;
  ++numbers_;
  point_.Add(point, text, line, '.');
  comma_.Add(comma, text, line, ',');
  mark_counts_.Add(text, point ? '.' : ',');
  has_codes_ |= HasLeadingZero(text);
  if (point && comma && point->value != comma->value) ambiguous_.Note(text, line);
  // What may be grouped means two things, and needs no spelling of its own.
  const double value = point ? point->value : comma->value;
  if (!is_fraction && value == std::trunc(value) && !(point && absl::StrContains(text, ','))) {
    spellings_.AddIfSmallWhole(value, text);
  }
  if (is_short) {
    few_spellings_.Add(LoadShort(text));
  } else if (is_fraction) {
    few_spellings_.GiveUp();
  }
  return true;
}

void ColumnProfile::AddText(std::string_view text, int32_t line) {
  ++texts_;
  first_text_.Note(text, line);
  all_texts_are_dates_ = all_texts_are_dates_ && LooksLikeDate(text);
  all_texts_are_initials_ =
      all_texts_are_initials_ && text.size() == 2 && std::ranges::all_of(text, absl::ascii_isupper);
}

void ColumnProfile::Merge(const ColumnProfile& later, const Place& place) {
  numbers_ += later.numbers_;
  texts_ += later.texts_;
  marks_ += later.marks_;
  point_.Merge(later.point_, place);
  comma_.Merge(later.comma_, place);
  mark_counts_.Merge(later.mark_counts_);
  first_text_.Merge(later.first_text_, place);
  ambiguous_.Merge(later.ambiguous_, place);
  has_codes_ |= later.has_codes_;
  has_plain_integers_ |= later.has_plain_integers_;
  all_texts_are_dates_ &= later.all_texts_are_dates_;
  all_texts_are_initials_ &= later.all_texts_are_initials_;
  if (quote_ == '\0') quote_ = later.quote_;
  has_bare_values_ |= later.has_bare_values_;
  has_bare_marks_ |= later.has_bare_marks_;
  all_padded_ &= later.all_padded_;
  if (!first_mark_) first_mark_ = later.first_mark_;
  if (first_quoted_mark_.empty()) first_quoted_mark_ = later.first_quoted_mark_;
  spellings_.Merge(later.spellings_);
  few_spellings_.Merge(later.few_spellings_);
}

std::optional<char> ColumnProfile::evident_decimal() const {
  if (texts_ > 0 || point_.fits() == comma_.fits()) return std::nullopt;
  return point_.fits() ? '.' : ',';
}

void ColumnProfile::AddTo(TableMarks& table) const {
  const std::optional<char> evident = evident_decimal();
  if (!evident) return;
  table.counts.Merge(mark_counts_);
  const Example& first = (evident == ',' ? point_ : comma_).misfit;
  std::string& example = table.examples[evident == ','];
  if (example.empty()) example = absl::StrCat(first.where, ": ", Quoted(first.text));
}

// For a column without text, of which some cells or other columns show that decimal mark.
absl::StatusOr<char> ColumnProfile::Weigh(const Context& context, char shown) const {
  MarkEvidence evidence = {shown, context.table.counts, context.usual_decimal};
  if (context.has_trained_delimiter) evidence.trained = context.trained;
  const bool had_comma = context.trained != nullptr && context.trained->decimal == ',';
  if (!evidence.by_default && !had_comma &&
      (context.delimiter == ',' || context.delimiter == ' ')) {
    evidence.by_default = '.';
  }
  if (const std::optional<char> decimal = WeighEvidence(mark_counts_, evidence)) return *decimal;
  return absl::InvalidArgumentError(
      DescribeWeakEvidence(context.column.name, context.table.examples[shown == ',']));
}

// For a column whose cells all fit both marks, though 1,250 or 1.250 means two things.
std::optional<char> ColumnProfile::ResolveAmbiguity(const Context& context,
                                                    std::optional<char> usual) const {
  const char mark = absl::StrContains(ambiguous_.text, ',') ? ',' : '.';
  const char delimiter = context.delimiter;
  if (const Notation* trained = context.trained; context.has_trained_marks) {
    // Programs write 1.125 whatever the country, so a point groups only where it did before.
    const bool is_known = mark == ',' || trained->decimal == '.' || trained->is_grouped;
    if (context.has_trained_delimiter && is_known) return trained->decimal;
    if (trained->decimal == '.' && mark == '.' && delimiter != ';') return '.';
    if (trained->decimal == ',' && !usual) return std::nullopt;
  }
  // Between commas, a quoted "1,4" elsewhere may be a list, so it says nothing of a bare 1.250.
  if (usual == ',' && delimiter == ',' && mark == '.') return std::nullopt;
  if (usual) return usual;
  if (context.exact_text && mark == '.' && delimiter != ';') return '.';
  // The countries that write a decimal comma do not separate cells by commas. Blanks come from
  // programs, but those would not write 12.500 beside 850.
  if (delimiter == ',' || (delimiter == ' ' && mark == '.' && !has_plain_integers_)) return '.';
  return std::nullopt;
}

absl::StatusOr<char> ColumnProfile::ChooseDecimal(const Context& context) const {
  if (context.decimal) return *context.decimal;
  const bool matters = texts_ == 0 && !context.is_unused;
  if (point_.fits() != comma_.fits()) {
    const char evident = point_.fits() ? '.' : ',';
    return matters ? Weigh(context, evident) : evident;
  }
  // If neither mark fits all the cells, an error should name one of the fewer.
  const int64_t lead = mark_counts_.Showing('.') - mark_counts_.Showing(',');
  if (!point_.fits() && context.is_expected && lead != 0) return lead > 0 ? '.' : ',';
  if (context.usual_decimal) return *context.usual_decimal;
  const std::optional<char> usual = UsualMark(context.table.counts);
  if (!matters || !point_.fits() || ambiguous_.text.empty()) return usual.value_or('.');
  const std::optional<char> decimal = ResolveAmbiguity(context, usual);
  if (decimal && decimal != usual) return *decimal;
  if (usual) {
    ASSIGN_OR_RETURN(const char weighed, Weigh(context, *usual));
    if (weighed != usual) return weighed;
  }
  if (decimal) return *decimal;
  return absl::InvalidArgumentError(absl::StrCat(
      ambiguous_.where, ": ", Quoted(ambiguous_.text), " in column ", Quoted(context.column.name),
      " may have three decimals or grouped thousands, and no other cell tells which; "
      "pass `decimal=.` or `decimal=,`"));
}

CellRule::Type ColumnProfile::SettleText(const Context& context, CellStyle& style,
                                         std::vector<std::string>& warnings) const {
  if (texts_ > 0 && numbers_ == 0 && all_texts_are_dates_) return CellRule::Type::kDate;
  // Where the codes are quoted, as R writes them, a bare NA is not one of them.
  style.na_may_be_code = texts_ > 0 && all_texts_are_initials_ && first_mark_ == "NA" &&
                         has_bare_values_ && !context.has_stated_marks;
  if (style.na_may_be_code) {
    warnings.push_back(absl::StrCat("NA in column ", Quoted(context.column.name),
                                    " is read as missing; if it is a code like ",
                                    Quoted(first_text_.text), ", pass `missing_values=''`"));
  }
  return CellRule::Type::kText;
}

void ColumnProfile::SettleSpellings(const Context& context, CellStyle& style) const {
  // Under a decimal comma, "1.000" was noted as a spelling of 1.
  if (style.decimal == '.' || ambiguous_.text.empty()) style.spellings = spellings_;
  absl::flat_hash_map<double, std::string> firsts;
  for (const std::string& text : few_spellings_.List()) {
    const std::optional<Number> number = ParseNumber(text, style.decimal);
    if (!number) continue;
    const auto [first, is_new] = firsts.try_emplace(number->value, text);
    if (is_new && text.ends_with('0')) style.spellings.AddIfSmallFraction(number->value, text);
    // 1 and 1.0 are plainly one, but 1.1 and 1.10 may be two versions or sections.
    if (!is_new && number->value != std::trunc(number->value) && !style.synonyms &&
        context.column.declared == Declared::kNothing) {
      style.synonyms.emplace(first->second, text);
    }
  }
}

absl::StatusOr<CellRule> ColumnProfile::Resolve(const Context& context,
                                                std::vector<std::string>& warnings) const {
  const bool has_values = numbers_ + texts_ > 0;
  CellRule rule = {.quotes_marks = has_values && !has_bare_values_ && !has_bare_marks_,
                   .style = {.quote = has_bare_values_ ? '\0' : quote_,
                             .padded = has_values && all_padded_,
                             .marks_whole = !has_plain_integers_,
                             .missing = first_mark_.value_or("")}};
  // One bare mark in a new row would turn the quoted ones above it into text.
  if (rule.quotes_marks) rule.style.missing = first_quoted_mark_;
  const Declared declared = context.column.declared;
  if (declared == Declared::kText || declared == Declared::kDate) {
    rule.type = declared == Declared::kText ? CellRule::Type::kText : CellRule::Type::kDate;
    return rule;
  }
  ASSIGN_OR_RETURN(rule.style.decimal, ChooseDecimal(context));
  const Reading& reading = rule.style.decimal == '.' ? point_ : comma_;
  const Example& misfit = texts_ > 0 ? first_text_ : reading.misfit;
  if (declared != Declared::kNothing && !misfit.text.empty()) {
    if (context.allows_bad_cells) {
      rule.quotes_marks = true;  // Among numbers, a mark is a missing cell even in quotes.
      return rule;
    }
    const std::string name = Quoted(context.column.name);
    const std::string fault =
        texts_ > 0 || context.decimal
            ? absl::StrCat(" is not a number, as column ", name, " requires")
            : absl::StrCat(" has another decimal mark than other numbers in column ", name);
    return absl::InvalidArgumentError(
        absl::StrCat(misfit.where, ": ", Quoted(misfit.text), fault, context.bad_cell_advice));
  }
  // The model judges the units of such a column cell by cell, so it needs their text.
  const AmountStyle& amounts = reading.amounts;
  const bool has_new_unit =
      !amounts.unit().empty() && (!context.trained || amounts.unit() != context.trained->unit);
  if (context.is_expected && (amounts.mixes_units() || has_new_unit)) {
    rule.quotes_marks = true;
    return rule;
  }
  // As numbers, codes would lose their leading zeros or their last digits.
  const bool is_code =
      (has_codes_ && !reading.has_marks) || (reading.has_long_integers && !reading.has_reals);
  const bool stays_text = !amounts.is_consistent() || (context.exact_text && amounts.has_amounts());
  if (declared == Declared::kNothing && (!misfit.text.empty() || is_code || stays_text)) {
    rule.type = SettleText(context, rule.style, warnings);
    return rule;
  }
  const bool is_real = declared == Declared::kReal || reading.has_reals ||
                       reading.has_long_integers || numbers_ == 0;
  rule.type = is_real ? CellRule::Type::kReal : CellRule::Type::kInteger;
  if (!context.exact_text || amounts.has_amounts()) rule.style.amounts = amounts;
  SettleSpellings(context, rule.style);
  return rule;
}

}  // namespace ballast::io
