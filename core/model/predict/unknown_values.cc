#include "core/model/predict/unknown_values.h"

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "arrow/type.h"

#include "base/status_macros.h"
#include "base/text.h"
#include "core/table/messages.h"
#include "core/table/numbers.h"
#include "core/table/roles/survey.h"

namespace ballast::model {
namespace {

// Fewer cells than this may all be new by chance.
constexpr int64_t kManyUnknownCells = 20;

// The distinct values of one of the mapping's columns.
absl::StatusOr<std::vector<std::string>> ValuesOf(const ColumnMapping& mapping, int column) {
  ASSIGN_OR_RETURN(const std::vector<table::ColumnSurvey> surveys,
                   table::SurveyColumns(*mapping.source, {mapping.columns[column]}, Progress()));
  std::vector<std::string> values(surveys.front().values.size());
  std::ranges::transform(surveys.front().values, values.begin(), &table::ColumnSurvey::Value::text);
  return values;
}

bool AreNumbers(const std::vector<std::string>& values) {
  return std::ranges::all_of(
      values, [](const std::string& value) { return table::ParseNumber(value).has_value(); });
}

}  // namespace

absl::Status CheckCategories(const ColumnMapping& mapping, const CellCountsByColumn& counts,
                             int64_t rows, bool is_allowed, Runtime& runtime) {
  for (const table::CategoricalColumn& column : mapping.encoding.categorical) {
    const auto found = counts.find(column.column);
    if (found == counts.end()) continue;
    const CellCounts& cells = found->second;
    if (cells.rare < kManyUnknownCells || cells.rare + cells.missing < rows) {
      continue;
    }
    const std::vector<std::string>& known = column.categories.values();
    ASSIGN_OR_RETURN(const std::vector<std::string> values, ValuesOf(mapping, column.column));
    const bool is_other_kind = !known.empty() && AreNumbers(values) != AreNumbers(known);
    // The model does not list the categories that were rare in training.
    if (column.other_feature && !is_other_kind) continue;
    const std::string message = absl::StrCat(
        "no value of column ", Quoted(cells.column), " is among the model's categories, ",
        table::ListOf(known), "; it holds ", table::ListOf(values));
    // One new value, such as the next month, may fill a whole table.
    if (!is_allowed && (is_other_kind || values.size() > 1)) {
      return absl::InvalidArgumentError(
          absl::StrCat(message, ". Write the categories as the training table did, or pass ",
                       "`allow_new_categories` if they are new ones"));
    }
    runtime.Warn(message);
  }
  return absl::OkStatus();
}

absl::Status CheckLabels(const Model& model, const ColumnMapping& mapping, const Scores& scores,
                         bool is_allowed, Runtime& runtime) {
  if (!scores.confusion || scores.confusion->unknown == 0) return absl::OkStatus();
  const std::string classes = table::ListOf(model.classes.values());
  if (is_allowed || scores.confusion->unknown < scores.confusion->rows()) {
    runtime.Warn(absl::StrCat("the scores count ", table::Count(scores.confusion->unknown, "row"),
                              " as wrong, because the label is none of the model's classes, ",
                              classes));
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const std::vector<std::string> values, ValuesOf(mapping, *mapping.label));
  return absl::InvalidArgumentError(
      absl::StrCat("column ", Quoted(mapping.schema->field(*mapping.label)->name()),
                   " was taken for the label, but holds none of the model's classes, ", classes,
                   "; it holds ", table::ListOf(values),
                   ". Write the labels as the training table did, or predict with `ignore_label`"));
}

}  // namespace ballast::model
