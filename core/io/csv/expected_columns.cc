#include "core/io/csv/expected_columns.h"

#include <algorithm>
#include <string>

#include "absl/strings/match.h"

namespace ballast::io {
namespace {

using Use = ExpectedColumn::Use;

ColumnPlaces Match(const ExpectedTable& expected, const Layout& layout) {
  std::vector<std::string> names(layout.columns.size());
  std::ranges::transform(layout.columns, names.begin(), &ColumnLayout::name);
  if (expected.has_names && (layout.names_end || layout.syntax.weka)) return expected.ByName(names);
  // Further empty cells at the ends of the rows are no columns.
  const int count = std::min(expected.CountPositional(names),
                             std::max<int>(layout.least_cells, expected.positional_columns()));
  return expected.ByPosition(count);
}

}  // namespace

ExpectedColumns::ExpectedColumns(const ExpectedTable& expected, Layout& layout)
    : expected_(expected), matches_(layout.columns.size()), is_declared_here_(matches_.size()) {
  const ColumnPlaces places = Match(expected, layout);
  for (size_t i = 0; i < places.size(); ++i) {
    if (!places[i]) continue;
    width_ = std::max<size_t>(width_, *places[i] + 1);
    const Use use = expected.columns[i].use;
    if (use == Use::kNone) continue;
    matches_[*places[i]] = i;
    Declared& declared = layout.columns[*places[i]].declared;
    if (declared != Declared::kNothing) continue;
    declared = use == Use::kNumbers ? Declared::kNumber : Declared::kText;
    is_declared_here_[*places[i]] = true;
  }
}

void ExpectedColumns::Compare(std::span<const ColumnProfile> profiles) {
  for (size_t column = 0; column < profiles.size(); ++column) {
    const std::optional<char> evident = profiles[column].evident_decimal();
    if (!matches_[column] || !evident) continue;
    has_trained_marks_ &= evident == expected_.record.NotationOf(*matches_[column]).decimal;
  }
}

void ExpectedColumns::AddTo(ColumnProfile::Context& context, size_t column) const {
  context.is_unused = !matches_[column] && !expected_.columns.empty();
  if (!matches_[column]) return;
  context.is_expected = is_declared_here_[column];
  context.allows_bad_cells = expected_.allows_bad_cells;
  context.bad_cell_advice = expected_.bad_cell_advice;
  context.has_trained_marks = has_trained_marks_;
  const ReadRecord& record = expected_.record;
  context.trained = &record.NotationOf(*matches_[column]);
  context.has_trained_delimiter =
      context.delimiter == (record.delimiter == '\0' ? ',' : record.delimiter);
}

void ExpectedColumns::AddTo(CellRule& rule, size_t column) const {
  if (!matches_[column]) return;
  rule.categories = &expected_.columns[*matches_[column]].categories;
  // Under the usual spellings, a bare NA was a missing cell in training, and a category only if it
  // was quoted.
  rule.has_bare_categories =
      expected_.record.delimiter == '\0' || !expected_.record.missing_values.empty();
}

bool IsRowOfMissingCells(std::string_view record, const Layout& layout) {
  const Syntax& syntax = layout.syntax;
  if (layout.columns.size() == 1) return record.empty();
  return absl::StrContains(record, syntax.delimiter == ' ' ? syntax.quote : syntax.delimiter);
}

}  // namespace ballast::io
