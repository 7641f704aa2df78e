#include "core/table/roles/text_numbers.h"

#include <algorithm>
#include <cmath>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "arrow/type.h"

#include "base/text.h"
#include "core/io/columns/column_tags.h"
#include "core/table/vocabulary.h"

namespace ballast::table {
namespace {

bool HasOnlyNumbers(const CellFacts& facts) {
  return facts.numbers + facts.local_numbers + facts.missing_marks == facts.cells;
}

bool HasOneNotation(const CellFacts& facts, char decimal) {
  const CellFacts::Reading& reading = ReadingOf(facts, decimal);
  return reading.fits && reading.amounts.is_consistent();
}

}  // namespace

std::optional<char> EvidentDecimal(const CellFacts& facts) {
  if (facts.point.fits == facts.comma.fits) return std::nullopt;
  return facts.point.fits ? '.' : ',';
}

void AddEvidentMarks(const CellFacts& facts, io::MarkCounts& table) {
  if (HasOnlyNumbers(facts) && EvidentDecimal(facts)) table.Merge(facts.marks);
}

absl::StatusOr<char> WeighDecimal(std::string_view column, const ColumnSurvey& survey,
                                  const io::MarkEvidence& evidence) {
  if (const std::optional<char> decimal = io::WeighEvidence(survey.facts.marks, evidence))
    return *decimal;
  const auto shows = std::ranges::find_if(survey.values, [&](const ColumnSurvey::Value& value) {
    const std::string_view text = absl::StripAsciiWhitespace(value.text);
    return io::ParseAmount(text, evidence.shown) &&
           !io::ParseAmount(text, io::OtherMark(evidence.shown));
  });
  return absl::InvalidArgumentError(
      io::DescribeWeakEvidence(column, shows == survey.values.end() ? "" : Quoted(shows->text)));
}

const CellFacts::Reading& ReadingOf(const CellFacts& facts, char decimal) {
  return decimal == ',' ? facts.comma : facts.point;
}

bool HoldsNumbers(const CellFacts& facts, char decimal) {
  const bool are_codes = facts.local_numbers == 0 && !facts.has_fractions &&
                         (facts.has_leading_zeros || facts.high >= 0x1p63);
  return HasOnlyNumbers(facts) && facts.missing_marks < facts.cells && !are_codes &&
         HasOneNotation(facts, decimal);
}

ColumnSurvey AsNumbers(const ColumnSurvey& survey, char decimal) {
  const CellFacts& facts = survey.facts;
  if (facts.numbers == facts.cells && decimal == '.') return survey;
  const double missing_share = 1.0 * facts.missing_marks / facts.cells;
  ColumnSurvey numbers = {.listed_cells = std::llround(survey.listed_cells * (1 - missing_share)),
                          .complete = survey.complete};
  for (const ColumnSurvey::Value& value : survey.values) {
    const auto number = io::ParseAmount(absl::StripAsciiWhitespace(value.text), decimal);
    if (!number || std::isnan(number->value)) continue;
    numbers.values.push_back({.text = SpellNumber(number->value), .cells = value.cells});
    numbers.facts.Add(numbers.values.back().text, std::max<int64_t>(value.cells, 1), /*row=*/0);
  }
  return numbers;
}

absl::Status CheckOneNotation(std::string_view column, const ColumnSurvey& survey, char decimal) {
  if (!HasOnlyNumbers(survey.facts) || HasOneNotation(survey.facts, decimal)) {
    return absl::OkStatus();
  }
  const auto clashes = [](CellFacts& earlier, const ColumnSurvey::Value& value) {
    earlier.Add(value.text, 1, /*row=*/0);
    return !HasOneNotation(earlier, '.') && !HasOneNotation(earlier, ',');
  };
  CellFacts all;
  const auto later =
      std::ranges::find_if(survey.values, [&](const auto& value) { return clashes(all, value); });
  const auto first = std::find_if(survey.values.begin(), later, [&](const auto& value) {
    CellFacts pair;
    return later != survey.values.end() && !clashes(pair, value) && clashes(pair, *later);
  });
  return absl::InvalidArgumentError(absl::StrCat(
      "the numbers in column ", Quoted(column), " differ in their decimal mark, unit or sign",
      first == later
          ? ""
          : absl::StrCat(", as ", Quoted(first->text), " and ", Quoted(later->text), " do"),
      "; write them all in one way"));
}

std::shared_ptr<arrow::Field> WithDecimal(const std::shared_ptr<arrow::Field>& field,
                                          char decimal) {
  return decimal == ',' ? io::WithTag(*field, io::ColumnTag::kDecimalCommas) : field;
}

char DecimalOf(const arrow::Field& field) {
  return io::HasTag(field, io::ColumnTag::kDecimalCommas) ? ',' : '.';
}

}  // namespace ballast::table
