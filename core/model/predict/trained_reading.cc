#include "core/model/predict/trained_reading.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "arrow/array/builder_primitive.h"
#include "arrow/compute/api_vector.h"
#include "arrow/type.h"

#include "base/status_macros.h"
#include "base/text.h"
#include "core/io/arrow_status.h"
#include "core/io/columns/spelling.h"
#include "core/io/text/amounts.h"
#include "core/io/text/unicode.h"
#include "core/table/columns.h"
#include "core/table/lineage.h"
#include "core/table/roles/survey.h"
#include "core/table/roles/text_numbers.h"

namespace ballast::model {
namespace {

using Use = io::ExpectedColumn::Use;

// A fraction is a hundredth of its percentage, so this factor lies halfway between the two.
constexpr double kHalfwayToPercent = 10;

// One of the model's columns of single numbers, and its place in the source.
struct NumberColumn {
  int trained = 0;
  int place = 0;
  double median = 0;  // In training, or 0 if that is unknown.
};

std::vector<NumberColumn> NumberColumns(const Model& model, const io::ColumnPlaces& places) {
  std::vector<NumberColumn> columns;
  const std::vector<table::Adjustment>& adjustments = model.encoding.adjustments;
  int64_t first = 0;
  for (const table::NumericColumn& column : model.encoding.numeric) {
    if (!column.is_vector && places[column.column]) {
      const auto found =
          std::ranges::lower_bound(adjustments, first, {}, &table::Adjustment::column);
      const bool is_listed = found != adjustments.end() && found->column == first;
      columns.push_back({column.column, *places[column.column], is_listed ? found->fill : 0});
    }
    first += column.width;
  }
  if (svm::IsRegressor(model.machine.type) && model.label && places[*model.label]) {
    columns.push_back({*model.label, *places[*model.label]});
  }
  return columns;
}

// Returns whether plain numbers are too large to be fractions, so that 12 stands for 12%.
bool ArePercentages(const NumberColumn& column, std::string_view trained,
                    const table::CellFacts& facts) {
  const double median = std::abs(column.median);
  const double largest = std::max(std::abs(facts.low), std::abs(facts.high));
  if (trained.empty()) {
    // Fractions can be above 1 too, as 3.5 for 350%. Their percentages are then far larger.
    const double smallest = std::max({facts.low, -facts.high, 0.0});
    return median > 1 && smallest < kHalfwayToPercent * median && largest < 100 * median;
  }
  return largest == 0 || (largest > 1 && largest * kHalfwayToPercent > median);
}

bool IsStatedAsNumbers(const io::Source& source, const std::string& name) {
  return std::ranges::count(source.options().number_columns, io::Folded(name), io::Folded) > 0;
}

absl::Status CheckUnit(const io::Source& source, const NumberColumn& column,
                       std::string_view trained, std::string_view given,
                       const table::CellFacts& facts) {
  const std::string& name = source.schema()->field(column.place)->name();
  if (!UnitsDiffer(trained, given) || facts.cells == facts.missing_marks ||
      IsStatedAsNumbers(source, name)) {
    return absl::OkStatus();
  }
  if ((trained.empty() || given.empty()) && ArePercentages(column, trained, facts)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "column ", Quoted(name), " holds ", DescribeUnit(given), ", but the model was trained on ",
      DescribeUnit(trained), " there; write it as the training table did, or pass `number_columns=",
      Quoted(name), "` to take its numbers as they stand"));
}

int64_t CountNumbers(const table::ColumnSurvey& survey, char decimal) {
  int64_t cells = 0;
  for (const table::ColumnSurvey::Value& value : survey.values) {
    if (io::ParseAmount(absl::StripAsciiWhitespace(value.text), decimal)) {
      cells += std::max<int64_t>(value.cells, 1);
    }
  }
  return cells;
}

// Programs write 1.125 whatever the country, so a point groups only where it did in training.
absl::StatusOr<char> ChooseDecimal(const io::Source& source, int place,
                                   const table::ColumnSurvey& survey, const io::Notation& trained) {
  const table::CellFacts& facts = survey.facts;
  if (source.options().decimal) return *source.options().decimal;
  if (const std::optional<char> evident = table::EvidentDecimal(facts)) {
    return table::WeighDecimal(
        source.schema()->field(place)->name(), survey,
        {*evident, facts.marks, trained.is_grouped ? trained.decimal : '.', &trained});
  }
  if (!facts.point.fits) {
    // Neither mark fits all the cells, so the fewer ones are the bad ones.
    const int64_t lead = CountNumbers(survey, '.') - CountNumbers(survey, ',');
    if (lead != 0) return lead > 0 ? '.' : ',';
  }
  return facts.local_numbers > 0 || trained.is_grouped ? trained.decimal : '.';
}

// Makes null the cells that spell one of the marks.
io::Source::Rewrite NullWhere(const std::vector<std::string>& spellings) {
  table::Vocabulary marks;
  for (const std::string& spelling : spellings) marks.Add(spelling);
  return [marks = std::move(marks)](const std::shared_ptr<arrow::Array>& array)
             -> absl::StatusOr<std::shared_ptr<arrow::Array>> {
    ASSIGN_OR_RETURN(const table::Cells cells, table::Cells::Of(array));
    Buffer<int32_t> codes(cells.codes.size());
    marks.Encode(cells, codes.data());
    arrow::Int64Builder kept;
    for (int64_t i = 0; i < std::ssize(codes); ++i) {
      RETURN_IF_ERROR(io::FromArrow(codes[i] >= 0 ? kept.AppendNull() : kept.Append(i)));
    }
    ASSIGN_OR_RETURN(const auto indices, io::FromArrow(kept.Finish()));
    return io::FromArrow(arrow::compute::Take(*array, *indices));
  };
}

// The reader of a text format has applied the marks already.
std::shared_ptr<const io::Source> WithMissingValues(const io::Source& source, const Model& model,
                                                    const io::ColumnPlaces& places,
                                                    arrow::FieldVector fields) {
  std::map<int, io::Source::Rewrite> rewrites;
  if (!model.record.missing_values.empty() && !io::IsText(source.format())) {
    const io::Source::Rewrite rewrite = NullWhere(model.record.missing_values);
    for (const std::optional<int>& place : places) {
      if (place && !table::IsNested(*fields[*place]->type())) rewrites[*place] = rewrite;
    }
  }
  return source.With(std::move(rewrites), std::move(fields));
}

}  // namespace

io::ExpectedTable ExpectedTableOf(const Model& model) {
  if (model.imported) return {};
  io::ExpectedTable expected = {.has_names = model.named_columns,
                                .label = model.label,
                                .multi_label = model.multi_label(),
                                .label_columns = model.label_columns,
                                .record = model.record};
  for (const std::string& name : model.columns) expected.columns.push_back({.name = name});
  expected.added_names = {table::kLineageColumns.begin(), table::kLineageColumns.end()};
  const auto expect_categories = [&](int column, const table::Vocabulary& known) {
    expected.columns[column].use = Use::kCategories;
    expected.columns[column].categories = {known.values().begin(), known.values().end()};
  };
  for (const table::NumericColumn& column : model.encoding.numeric) {
    expected.columns[column.column].use = Use::kNumbers;
  }
  for (const table::CategoricalColumn& column : model.encoding.categorical) {
    expect_categories(column.column, column.categories);
  }
  if (model.label && svm::IsRegressor(model.machine.type)) {
    expected.columns[*model.label].use = Use::kNumbers;
  } else if (model.label) {
    expect_categories(*model.label, model.classes);
  }
  return expected;
}

absl::StatusOr<TrainedReading> ReadAsTrained(const io::Source& source, const Model& model,
                                             const io::ColumnPlaces& places,
                                             const Progress& progress) {
  arrow::FieldVector fields = source.schema()->fields();
  const io::ReadRecord given = io::RecordOf(source);
  const auto& expected = source.options().expected;
  const bool allows_bad_cells = expected && expected->allows_bad_cells;
  const auto is_text = [&](int place) {
    return table::KindOf(*fields[place]->type()) == table::Kind::kText;
  };
  std::vector<NumberColumn> columns = NumberColumns(model, places);
  std::erase_if(columns, [&](const NumberColumn& column) {
    return !is_text(column.place) && !UnitsDiffer(model.record.NotationOf(column.trained).unit,
                                                  given.NotationOf(column.place).unit);
  });
  std::vector<int> surveyed(columns.size());
  std::ranges::transform(columns, surveyed.begin(), &NumberColumn::place);
  ASSIGN_OR_RETURN(
      const std::vector<table::ColumnSurvey> surveys,
      table::SurveyColumns(*WithMissingValues(source, model, places, fields), surveyed, progress));
  TrainedReading reading;
  for (size_t i = 0; i < columns.size(); ++i) {
    const int place = columns[i].place;
    const io::Notation& trained = model.record.NotationOf(columns[i].trained);
    std::string unit = given.NotationOf(place).unit;
    table::CellFacts numbers = surveys[i].facts;
    if (is_text(place)) {
      ASSIGN_OR_RETURN(const char decimal, ChooseDecimal(source, place, surveys[i], trained));
      const table::CellFacts::Reading& all = table::ReadingOf(surveys[i].facts, decimal);
      unit = all.amounts.unit();
      // The cells that the mark does not fit, and those in another unit, are then the bad ones.
      const bool is_judged =
          allows_bad_cells ||
          (columns[i].trained != model.label && !IsStatedAsNumbers(source, fields[place]->name()));
      if (is_judged && (!all.fits || !unit.empty())) {
        UsualUnit usual(surveys[i], decimal, trained.unit);
        unit = usual.unit();
        if (!IsStatedAsNumbers(source, fields[place]->name())) {
          reading.units.emplace(place, std::move(usual));
        }
      } else {
        RETURN_IF_ERROR(table::CheckOneNotation(fields[place]->name(), surveys[i], decimal));
      }
      fields[place] = table::WithDecimal(fields[place], decimal);
      numbers = table::AsNumbers(surveys[i], decimal).facts;
    }
    RETURN_IF_ERROR(CheckUnit(source, columns[i], trained.unit, unit, numbers));
  }
  reading.source = WithMissingValues(source, model, places, std::move(fields));
  return reading;
}

table::ValueMatcher CategoryMatcher(const table::CategoricalColumn& column, bool exact_text,
                                    char decimal) {
  return {column.categories,
          {.exact_text = exact_text, .has_missing = column.missing_feature, .decimal = decimal}};
}

}  // namespace ballast::model
