#include "core/table/roles/interpret.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "arrow/record_batch.h"
#include "arrow/type.h"

#include "base/status_macros.h"
#include "base/text.h"
#include "core/io/columns/column_tags.h"
#include "core/io/columns/spelling.h"
#include "core/table/lineage.h"
#include "core/table/roles/roles.h"
#include "core/table/roles/spellings.h"
#include "core/table/roles/survey.h"
#include "core/table/roles/text_numbers.h"
#include "core/table/rows.h"

namespace ballast::table {
namespace {

constexpr int64_t kFirstRows = 256;
constexpr int64_t kMostStrayUnits = 2;  // Distinct ones, such as `<5` and `>100`.

bool IsFeature(Role role) { return role == Role::kNumeric || role == Role::kCategorical; }

// Returns whether the column is written with a unit, so that making one value missing would not
// mend it.
bool HasUnits(const ColumnSurvey& survey) {
  const auto has_unit = [](const ColumnSurvey::Value& value) {
    return FormOf(value.text) == CellForm::kWithUnit;
  };
  return survey.facts.odd.form == CellForm::kWithUnit &&
         std::ranges::count_if(survey.values, has_unit) > kMostStrayUnits;
}

// Names the two options that settle the role of a column. `name` is quoted.
std::string RoleOptionsFor(std::string_view name) {
  return absl::StrCat("`categorical=", name, "` or `carry=", name, "`");
}

absl::Status StrayCell(const io::Source& source, int column, const ColumnSurvey& survey,
                       bool is_label) {
  const CellFacts::Example& cell = survey.facts.odd;
  const std::string name = Quoted(source.schema()->field(column)->name());
  std::string remedy = "correct such cells or make them null";
  if (HasUnits(survey)) {
    remedy = "remove the unit or sign from its cells";
  } else if (io::IsText(source.format())) {
    remedy = absl::StrCat(
        "correct such cells or make them missing with `missing_values=", Quoted(cell.text), "`");
  }
  return absl::InvalidArgumentError(
      absl::StrCat("row ", cell.row + 1, ", column ", name, ": ", Quoted(cell.text),
                   " is not a plain number, in a column that seems to hold numbers; ", remedy,
                   is_label ? ", or pass `exact_text` if every spelling is a class"
                            : absl::StrCat(", or, if the column does not hold quantities, pass ",
                                           RoleOptionsFor(name))));
}

// A last row that alone says "Total" in the first column holds sums, which are no example.
absl::Status CheckTotals(const io::Source& source, const CellFacts& first, bool is_label) {
  if (first.totals != 1 || first.total_row != source.rows() - 1) return absl::OkStatus();
  const std::string name = Quoted(source.schema()->field(0)->name());
  return absl::InvalidArgumentError(absl::StrCat(
      "row ", source.rows(), ", the last, looks like totals; delete it, or, if it is a row like ",
      "the others, pass ", is_label ? "`exact_text`" : RoleOptionsFor(name)));
}

class Interpreter {
 public:
  Interpreter(const io::Source& source, StatedRoles stated, std::vector<Role> roles,
              std::vector<absl::Status>* doubts)
      : source_(source),
        stated_(std::move(stated)),
        roles_(std::move(roles)),
        doubts_(doubts),
        fields_(source.schema()->fields()),
        record_(io::RecordOf(source)) {}

  absl::StatusOr<Interpretation> Run(const Progress& progress) && {
    for (int column = 0; column < std::ssize(roles_); ++column) {
      if (!stated_[column] && IsFeature(roles_[column]) && IsLineage(field(column).name())) {
        roles_[column] = Role::kIdentifier;
      }
    }
    ASSIGN_OR_RETURN(const std::vector<int> columns, ColumnsToSurvey());
    ASSIGN_OR_RETURN(const std::vector<ColumnSurvey> surveys,
                     SurveyColumns(source_, columns, progress));
    for (size_t i = 0; i < columns.size(); ++i) {
      if (kind(columns[i]) == Kind::kText) AddEvidentMarks(surveys[i].facts, marks_);
    }
    for (size_t i = 0; i < columns.size(); ++i) {
      absl::Status status = Resolve(columns[i], surveys[i]);
      if (status.ok()) continue;
      if (doubts_ == nullptr) return status;
      doubts_->push_back(status);
    }
    // A table has some feature, so a column that counts up is one if no other is.
    if (std::ranges::none_of(roles_, IsFeature)) {
      for (const int column : counters_) roles_[column] = Role::kNumeric;
    }
    return Interpretation{.source = source_.With(std::move(rewrites_), std::move(fields_)),
                          .roles = std::move(roles_),
                          .record = std::move(record_)};
  }

 private:
  const arrow::Field& field(int column) const { return *source_.schema()->field(column); }
  Kind kind(int column) const { return KindOf(*field(column).type()); }

  // Returns whether the column's role is still to be decided.
  bool IsOpen(int column) const {
    return !stated_[column] && !IsLineage(field(column).name()) &&
           (IsFeature(roles_[column]) || io::HasTag(field(column), io::ColumnTag::kRowIndex));
  }

  bool HasSpellings(int column) const {
    return kind(column) == Kind::kText && !source_.exact_text() &&
           (roles_[column] == Role::kLabel || roles_[column] == Role::kCategorical);
  }

  // Returns whether the column's cells, if they are text, may be read as numbers.
  bool MayBeReadAsNumbers(int column) const {
    return roles_[column] == Role::kNumeric || roles_[column] == Role::kWeight ||
           roles_[column] == Role::kLabel;
  }

  absl::StatusOr<std::vector<int>> ColumnsToSurvey() const {
    std::vector<int> columns;
    std::vector<int> numbers;
    arrow::FieldVector fields;
    for (int column = 0; column < std::ssize(roles_); ++column) {
      if (IsOpen(column) && kind(column) == Kind::kNumber) {
        numbers.push_back(column);
        fields.push_back(source_.schema()->field(column));
      } else if (kind(column) == Kind::kText &&
                 (HasSpellings(column) || IsOpen(column) || MayBeReadAsNumbers(column))) {
        columns.push_back(column);
      }
    }
    if (numbers.empty()) return columns;
    Rows first(arrow::schema(std::move(fields)));
    RETURN_IF_ERROR(
        source_.Scan({.columns = numbers, .end_row = kFirstRows}, [&](const io::Batch& batch) {
          first.Append({.batch = batch.data, .first_row = batch.first_row});
          return absl::OkStatus();
        }));
    for (int i = 0; i < std::ssize(numbers); ++i) {
      ASSIGN_OR_RETURN(const bool in_doubt, MayBeNoQuantity(first, i, source_.rows()));
      if (in_doubt) columns.push_back(numbers[i]);
    }
    return columns;
  }

  absl::StatusOr<char> ChooseDecimal(int column, const ColumnSurvey& survey) const {
    if (DecimalOf(field(column)) == ',') return ',';
    if (source_.options().decimal) return *source_.options().decimal;
    const char shown = EvidentDecimal(survey.facts).value_or(io::UsualMark(marks_).value_or('.'));
    const bool matters =
        IsOpen(column) ? !source_.IsDeclaredText(column) : MayBeReadAsNumbers(column);
    if (!matters || kind(column) != Kind::kText || !HoldsNumbers(survey.facts, shown)) return shown;
    return WeighDecimal(field(column).name(), survey, {shown, marks_, '.'});
  }

  absl::Status SettleNotation(int column, const ColumnSurvey& survey, char decimal) {
    if (roles_[column] != Role::kLabel) {
      RETURN_IF_ERROR(CheckOneNotation(field(column).name(), survey, decimal));
    } else if (!HoldsNumbers(survey.facts, decimal)) {
      return absl::OkStatus();
    }
    fields_[column] = WithDecimal(fields_[column], decimal);
    const io::Notation notation = ReadingOf(survey.facts, decimal).amounts.NotationWith(decimal);
    if (notation != io::Notation()) record_.notations[column] = notation;
    return absl::OkStatus();
  }

  absl::Status Resolve(int column, const ColumnSurvey& survey) {
    const bool is_declared = source_.IsDeclaredText(column);
    const bool is_label = roles_[column] == Role::kLabel;
    if (column == 0 && ((is_label && HasSpellings(column)) || IsOpen(column))) {
      RETURN_IF_ERROR(CheckTotals(source_, survey.facts, is_label));
    }
    ASSIGN_OR_RETURN(const char decimal, ChooseDecimal(column, survey));
    const bool is_text = kind(column) == Kind::kText;
    if (IsOpen(column)) {
      const RoleGuess guess = is_text && !is_declared && HoldsNumbers(survey.facts, decimal)
                                  ? GuessRole(*field(column).WithType(arrow::float64()),
                                              AsNumbers(survey, decimal), false)
                                  : GuessRole(field(column), survey, is_declared);
      if (guess.has_stray_cells) {
        RETURN_IF_ERROR(CheckOneNotation(field(column).name(), survey, decimal));
        return StrayCell(source_, column, survey, is_label);
      }
      roles_[column] = guess.role;
      if (guess.is_counter) counters_.push_back(column);
    }
    if (is_text && MayBeReadAsNumbers(column))
      RETURN_IF_ERROR(SettleNotation(column, survey, decimal));
    if (!HasSpellings(column)) return absl::OkStatus();
    if (is_label && !is_declared && LabelHasStrayCells(survey)) {
      return StrayCell(source_, column, survey, is_label);
    }
    ASSIGN_OR_RETURN(io::Source::Rewrite rewrite,
                     UnifySpellings(field(column).name(), survey, is_label));
    if (rewrite) rewrites_[column] = std::move(rewrite);
    return absl::OkStatus();
  }

  const io::Source& source_;
  const StatedRoles stated_;
  std::vector<Role> roles_;
  std::vector<absl::Status>* const doubts_;
  arrow::FieldVector fields_;
  io::ReadRecord record_;
  io::MarkCounts marks_;
  std::vector<int> counters_;
  std::map<int, io::Source::Rewrite> rewrites_;
};

}  // namespace

absl::StatusOr<Interpretation> Interpret(const io::Source& source, std::optional<int> label,
                                         const RoleOptions& options, const Progress& progress,
                                         std::vector<absl::Status>* doubts) {
  ASSIGN_OR_RETURN(StatedRoles stated, StateRoles(*source.schema(), label, options));
  ASSIGN_OR_RETURN(std::vector<Role> roles, DeclaredRoles(*source.schema(), label, options));
  return Interpreter(source, std::move(stated), std::move(roles), doubts).Run(progress);
}

}  // namespace ballast::table
